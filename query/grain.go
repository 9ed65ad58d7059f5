package query

import (
	"cmp"
	"fmt"
	"slices"

	"streamcube/cube"
	"streamcube/internal/sql/expr"
)

// isTime reports whether an expression is the event time, or a grain of it.
func (s *scan) isTime(e *expr.Expr) bool {
	return e.IsColumn() && (e.Name == s.TimeColumn || s.getGrain(e) != 0)
}

func (s *scan) getGrain(column *expr.Expr) cube.Grain {
	if column.Slot >= len(s.Dimensions) {
		return 0
	}
	return s.Dimensions[column.Slot].Grain
}

// rewriteOverGrain rewrites an operation whose first argument is a time, to read the coarsest grain that gives the same result.
func (s *scan) rewriteOverGrain(e *expr.Expr) (*expr.Expr, error) {
	time := cmp.Or(s.findCoarsestGrain(e), e.Args[0])
	switch {
	case !s.isDimension(time):
		return nil, s.newCoarseGrainError(time, e)
	case e.Op == "date_trunc" && e.TimeUnits[0] == s.getGrain(time).String():
		return time, nil
	}
	others, err := expr.MapSlice(e.Args[1:], s.rewriteOverDimensions)
	if err != nil {
		return nil, err
	}
	return e.WithArgs(append([]*expr.Expr{time}, others...)...), nil
}

// rewriteShiftedTime rewrites a function of a shifted event time to shift date_trunc(unit, time) instead.
func (s *scan) rewriteShiftedTime(e, time *expr.Expr, unit string) (*expr.Expr, error) {
	start, err := s.plan.baseBinder.BindCall("date_trunc", expr.NewConstant(expr.Text, expr.Datum{Text: unit}), time)
	if err != nil {
		return nil, err
	}
	if start, err = s.rewriteOverGrain(start); err != nil {
		return nil, err
	}
	return s.plan.rewriteExpr(e, func(part *expr.Expr) (*expr.Expr, error) {
		if part.Equal(time) {
			return start, nil
		}
		return nil, nil
	})
}

// addImpliedGrainBounds handles a comparison on a grain that older segments lack. It adds the implied bounds on the
// grains that all segments have, so that older events outside the range do not fail the query.
func (s *scan) addImpliedGrainBounds(e *expr.Expr) (*expr.Expr, error) {
	isComparison := isBound(e) || e.Op == "=" && e.Args[1].IsConstant()
	if !isComparison || e.Args[1].Value.Null || s.isInAllSegments(e.Args[0].Name) {
		return e, nil
	}
	limit := e.Args[1].Value.Word
	maxTime := limit // of an event that satisfies an upper bound
	if e.Op == "<" {
		maxTime--
	}
	if grain := s.getGrain(e.Args[0]); grain != 0 {
		maxTime = grain.GetNextBucketStart(grain.GetBucketStart(maxTime, s.Zone), s.Zone) - 1
	}
	bounds := []*expr.Expr{e}
	for slot, d := range s.Dimensions {
		if d.Grain == 0 || !s.isInAllSegments(d.Name) {
			continue
		}
		for _, implied := range []struct {
			applies  bool
			operator string
			micros   int64
		}{{e.Op[0] != '<', ">=", d.Grain.GetBucketStart(limit, s.Zone)}, {e.Op[0] != '>', "<=", maxTime}} {
			if implied.applies {
				bound, err := s.plan.baseBinder.BindCall(implied.operator, s.columns[slot].Expr, expr.NewConstant(expr.Timestamp, expr.Datum{Word: implied.micros}))
				if err != nil {
					return nil, err
				}
				bounds = append(bounds, bound)
			}
		}
	}
	return s.plan.baseBinder.BindCall("and", bounds...)
}

// findCoarsestGrain returns the coarsest grain dimension that can replace e's first argument, a time, or nil. It
// prefers grains that all segments store.
func (s *scan) findCoarsestGrain(e *expr.Expr) (best *expr.Expr) {
	time, bestRank := e.Args[0], 0
	for slot, d := range s.Dimensions {
		if d.Grain == 0 || !s.getGrain(time).NestsIn(d.Grain) || !s.isConstantWithinGrain(d.Grain, e) {
			continue
		}
		rank := int(d.Grain)
		if s.isInAllSegments(d.Name) {
			rank += int(cube.Year)
		} else if time.Slot < len(s.Dimensions) && s.isInAllSegments(time.Name) {
			continue
		}
		if rank > bestRank {
			best, bestRank = s.columns[slot].Expr, rank
		}
	}
	return best
}

// isConstantWithinGrain reports whether e has the same result for all times in a bucket of grain.
func (s *scan) isConstantWithinGrain(grain cube.Grain, e *expr.Expr) bool {
	switch {
	case e.Op == "is null":
		return true
	case isBound(e):
		boundary := e.Args[1].Value.Word
		if e.Op == "<=" || e.Op == ">" {
			boundary++
		}
		return e.Args[1].Value.Null || grain.GetBucketStart(boundary, s.Zone) == boundary
	}
	return len(e.TimeUnits) > 0 && !slices.ContainsFunc(e.TimeUnits, func(unit string) bool {
		outer, known := cube.ParseGrain(unit)
		return !known || !grain.NestsIn(outer)
	})
}

// findSufficientGrain returns the coarsest grain that would make a use of the event time exact, or 0.
func (s *scan) findSufficientGrain(use *expr.Expr) cube.Grain {
	grain := cube.Year
	for grain != 0 && !s.isConstantWithinGrain(grain, use) {
		grain--
	}
	return grain
}

// newCoarseGrainError returns the error for a use of the event time that needs a finer grain than the cube stores,
// with the suggested fixes.
func (s *scan) newCoarseGrainError(time, use *expr.Expr) error {
	requiredGrain := s.findSufficientGrain(use)
	finest, hasGrains := s.FindTimeDimension()
	if !hasGrains {
		return fmt.Errorf("cube %s stores no grain of %s: %s", s.Name, time.Name, formatAddDimensionHint(cmp.Or(requiredGrain, cube.Hour).GetDimensionName()))
	}
	stored := s.Dimensions[finest].Grain
	description, fix := "this expression", fmt.Sprintf("use %s instead of %s, which truncates each event time to its %s", stored.GetDimensionName(), time.Name, stored)
	if isBound(use) {
		description = s.formatBound(time, use.Op, use.Args[1].Value.Word)
		fix = fmt.Sprintf("write %s, which is aligned to the %s as date_trunc('%[2]s', ...) is; or %s (in Grafana, $__timeFilter(%s))",
			s.formatAlignedBound(use, stored), stored, fix, stored.GetDimensionName())
	}
	if requiredGrain != 0 {
		fix += "; or " + formatAddDimensionHint(requiredGrain.GetDimensionName())
	}
	return fmt.Errorf("cube %s stores %s by the %s, so it cannot evaluate %s exactly: %s", s.Name, time.Name, stored, description, fix)
}

// isBound reports whether e is an inequality between its first argument and a constant.
func isBound(e *expr.Expr) bool {
	return slices.Contains([]string{"<", "<=", ">", ">="}, e.Op) && e.Args[1].IsConstant()
}

// formatAlignedBound formats the nearest bound aligned to grain. A limit inside a bucket is widened to include that
// bucket.
func (s *scan) formatAlignedBound(e *expr.Expr, grain cube.Grain) string {
	limit := e.Args[1].Value.Word
	start := grain.GetBucketStart(limit, s.Zone)
	switch {
	case e.Op == ">" || e.Op == ">=":
		return s.formatBound(e.Args[0], ">=", start)
	case start == limit:
		return s.formatBound(e.Args[0], "<", start)
	}
	return s.formatBound(e.Args[0], "<", grain.GetNextBucketStart(start, s.Zone))
}

func (s *scan) formatBound(time *expr.Expr, operator string, limit int64) string {
	return fmt.Sprintf("%s %s '%s'", time.Name, operator, expr.Timestamp.FormatWord(nil, limit, s.Zone))
}
