package query

import (
	"context"
	"slices"

	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
	"streamcube/segment"
)

// maxCachedResults is the maximum number of code combinations for which a filter caches its results.
const maxCachedResults = 1 << 20

// condition is one conjunct of WHERE.
type condition struct {
	*expr.Expr
	dimensions []*expr.Expr
}

func addConditions(conditions []condition, e *expr.Expr) []condition {
	if e.Op != "and" {
		return append(conditions, condition{e, e.ListColumns()})
	}
	for _, arg := range e.Args {
		conditions = addConditions(conditions, arg)
	}
	return conditions
}

// segmentFilter is WHERE compiled against one segment's dictionaries.
type segmentFilter struct {
	ctx context.Context
	// dimensions are those that the scanned cuboid must have. A condition that is true for the whole segment adds none.
	dimensions   []*expr.Expr
	allowedCodes map[string][]bool

	// The conditions that cannot be evaluated on a single dictionary, and their inputs.
	residual           []condition
	residualDimensions []*expr.Expr
	dictionaries       []*vector.Vector
	row                expr.Row       // buffer for the current row
	resultCache        []filterResult // indexed by code combination; nil above maxCachedResults
	err                error
}

type filterResult uint8

const (
	resultUnknown filterResult = iota
	resultMatch
	resultNoMatch
)

// newSegmentFilter returns nil if a dictionary proves that no event of the segment matches.
func newSegmentFilter(ctx context.Context, reader *cachedSegment, v *segmentScan) (*segmentFilter, error) {
	f := &segmentFilter{ctx: ctx, allowedCodes: map[string][]bool{}}
	for _, c := range v.conditions {
		var matchesByCode []bool
		if len(c.dimensions) == 1 && hasDimension(v.Segment, c.dimensions[0].Name) {
			dictionary, err := reader.getDictionary(c.dimensions[0].Name)
			if err != nil {
				return nil, err
			}
			matchesByCode = f.evaluateByCode(c, dictionary)
		}
		switch {
		case matchesByCode == nil:
			f.residual, f.residualDimensions = append(f.residual, c), unionColumns(f.residualDimensions, c.dimensions)
		case !slices.Contains(matchesByCode, true):
			return nil, nil
		case !slices.Contains(matchesByCode, false):
			continue
		default:
			f.allowedCodes[c.dimensions[0].Name] = matchesByCode
		}
		f.dimensions = unionColumns(f.dimensions, c.dimensions)
	}
	for _, dimension := range f.residualDimensions {
		if !hasDimension(v.Segment, dimension.Name) {
			return f, nil // the caller handles the missing dimension
		}
	}
	return f, f.prepareResidual(reader)
}

// evaluateByCode evaluates c for each dictionary entry that earlier conditions allow. If an evaluation fails it
// returns nil, making c residual: the error must be reported only if a row that matches the other conditions has that
// entry.
func (f *segmentFilter) evaluateByCode(c condition, dictionary *vector.Vector) []bool {
	var values recordBatch
	values.setColumn(c.dimensions[0].Slot, dictionary)
	matches, allowed := make([]bool, dictionary.Len()), f.allowedCodes[c.dimensions[0].Name]
	for code := range matches {
		if allowed != nil && !allowed[code] {
			continue
		}
		var err error
		matches[code], err = c.EvalCondition(expr.Row{Columns: values.columns, Index: code})
		if err != nil || code%rowsPerLimitCheck == 0 && f.ctx.Err() != nil {
			return nil
		}
	}
	return matches
}

func (f *segmentFilter) prepareResidual(reader *cachedSegment) (err error) {
	if len(f.residual) == 0 {
		return nil
	}
	if f.dictionaries, err = expr.MapSlice(listColumnNames(f.residualDimensions), reader.getDictionary); err != nil {
		return err
	}
	var values recordBatch
	combinations := 1
	for i, dimension := range f.residualDimensions {
		values.setColumn(dimension.Slot, &vector.Vector{Type: dimension.Type})
		combinations = min(combinations*f.dictionaries[i].Len(), maxCachedResults+1)
	}
	if f.row.Columns = values.columns; combinations <= maxCachedResults {
		f.resultCache = make([]filterResult, combinations)
	}
	return nil
}

func (f *segmentFilter) buildScanRequest() segment.ScanRequest {
	if len(f.residual) == 0 {
		return segment.ScanRequest{AllowedCodes: f.allowedCodes}
	}
	return segment.ScanRequest{AllowedCodes: f.allowedCodes, RowFilter: f.filterRows, FilterDimensions: listColumnNames(f.residualDimensions)}
}

func (f *segmentFilter) filterRows(codes [][]uint32, keep []bool) error {
	for row := 0; row < len(keep) && f.err == nil; row++ {
		if keep[row] {
			keep[row] = f.getResidualResult(codes, row) == resultMatch
		}
	}
	return f.err
}

func (f *segmentFilter) getResidualResult(codes [][]uint32, row int) filterResult {
	if f.resultCache == nil {
		return f.evaluateResidual(codes, row)
	}
	combination := 0
	for i, dictionary := range f.dictionaries {
		combination = combination*dictionary.Len() + int(codes[i][row])
	}
	if f.resultCache[combination] == resultUnknown {
		f.resultCache[combination] = f.evaluateResidual(codes, row)
	}
	return f.resultCache[combination]
}

func (f *segmentFilter) evaluateResidual(codes [][]uint32, row int) filterResult {
	for i, dimension := range f.residualDimensions {
		column := f.row.Columns[dimension.Slot]
		column.TruncateRows(0)
		column.AppendFrom(f.dictionaries[i], int(codes[i][row]))
	}
	for _, c := range f.residual {
		var matches bool
		if matches, f.err = c.EvalCondition(f.row); !matches {
			return resultNoMatch
		}
	}
	return resultMatch
}
