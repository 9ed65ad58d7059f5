package query

import (
	"errors"
	"slices"
	"sort"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
)

// The bits of a window's frame options, from PostgreSQL's parsenodes.h. Those for
// the end of a frame are the ones for its start, shifted left by one.
const (
	frameNonDefault         = 0x1
	frameRange              = 0x2
	frameRows               = 0x4
	frameUnboundedPreceding = 0x20
	frameUnboundedFollowing = 0x80
	framePreceding          = 0x800
	frameExcludes           = 0x38000
)

// windowFrame is the range of rows, relative to the current row, that a window function reads.
type windowFrame struct{ start, end frameBound }

// frameBound returns the half-open row range at the start or end of a frame: one row, or one peer group. The frame
// includes the entire range.
type frameBound func(c *windowCursor) (from, to int)

func (c *windowCursor) getFrameBounds() (from, to int) {
	from, _ = c.frame.start(c)
	_, to = c.frame.end(c)
	return from, max(from, to)
}

func (s *selectPlanner) bindFrame(over *pg.WindowDef, order []sortKey) (f windowFrame, err error) {
	options := over.FrameOptions
	if options&frameExcludes != 0 {
		return f, parser.NewUnsupportedError("EXCLUDE in a window's frame")
	}
	if f.start, err = s.bindFrameBound(options, options, over.StartOffset, order); err != nil {
		return f, err
	}
	f.end, err = s.bindFrameBound(options, options>>1, over.EndOffset, order)
	return f, err
}

func (s *selectPlanner) bindFrameBound(mode, kind int32, offset *pg.Node, order []sortKey) (frameBound, error) {
	switch {
	case kind&frameUnboundedPreceding != 0:
		return func(*windowCursor) (int, int) { return 0, 0 }, nil
	case kind&frameUnboundedFollowing != 0:
		return func(c *windowCursor) (int, int) { return c.countRows(), c.countRows() }, nil
	case mode&frameRange != 0 && offset != nil:
		return s.bindRangeBound(offset, kind&framePreceding != 0, order)
	}
	distance, err := s.bindNonNegativeInt(offset, "a frame's offset", 0)
	if kind&framePreceding != 0 {
		distance = -distance
	}
	if mode&frameRows != 0 {
		return func(c *windowCursor) (int, int) {
			return clampIndex(c.rowIndex+distance, c.countRows()), clampIndex(c.rowIndex+distance+1, c.countRows())
		}, err
	}
	return func(c *windowCursor) (int, int) {
		return c.peers.starts[clampIndex(c.peerGroupIndex+distance, c.peers.countGroups())], c.peers.starts[clampIndex(c.peerGroupIndex+distance+1, c.peers.countGroups())]
	}, err
}

func clampIndex(n, upperBound int) int { return min(max(n, 0), upperBound) }

// bindRangeBound binds a RANGE bound: the rows whose sort key differs from the current row's by the offset.
func (s *selectPlanner) bindRangeBound(node *pg.Node, preceding bool, order []sortKey) (frameBound, error) {
	offset, err := s.newBinder(clause{name: "a frame's offset"}).BindNode(node)
	if err != nil {
		return nil, err
	}
	if len(order) != 1 || !offset.IsConstant() || offset.Value.Null || expr.Compare(offset.Value, expr.Datum{}) < 0 {
		return nil, errors.New("RANGE with an offset requires exactly one ORDER BY key and a non-negative constant offset")
	}
	key, operator := order[0], "+"
	if preceding != key.descending {
		operator = "-"
	}
	keys := s.windows.inputs[slices.IndexFunc(s.windows.inputs, func(in windowInput) bool { return in.slot == key.slot })].value
	shifted, err := s.baseBinder.BindCall(operator, keys, offset)
	if err != nil {
		return nil, err
	}
	unified, err := s.baseBinder.UnifyTypes("RANGE", keys, shifted)
	if err != nil {
		return nil, err
	}
	keySlot, edgeSlot := s.addWindowInput(unified[0]), s.addWindowInput(unified[1])
	return func(c *windowCursor) (int, int) {
		boundary := c.getValue(edgeSlot, c.rowIndex)
		compareToBoundary := func(index int) int {
			d := c.getValue(keySlot, index)
			return key.applyDirection(expr.Compare(d, boundary), d.Null || boundary.Null)
		}
		return sort.Search(c.countRows(), func(index int) bool { return compareToBoundary(index) >= 0 }), sort.Search(c.countRows(), func(index int) bool { return compareToBoundary(index) > 0 })
	}, nil
}
