package query

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"streamcube/internal/sql/expr"
	"streamcube/internal/sql/parser"
	"streamcube/internal/vector"
)

// windowCursor iterates over the rows of each partition in turn.
type windowCursor struct {
	*windowCall
	batch recordBatch

	peers          rowGroups // the partition's rows, split into peer groups by the window's order
	rowIndex       int       // index of the current row in peers.rows
	peerGroupIndex int       // index of its peer group

	// The state of an aggregate, and the range of rows [from, to) that it includes.
	accumulator accumulator
	from, to    int
}

func (c *windowCursor) startPartition(partition []uint32) {
	*c = windowCursor{windowCall: c.windowCall, batch: c.batch, peers: c.batch.splitIntoGroups(partition, c.order), from: -1}
}

func (c *windowCursor) advanceRow() {
	if c.rowIndex++; c.rowIndex == c.peers.starts[c.peerGroupIndex+1] {
		c.peerGroupIndex++
	}
}

func (c *windowCursor) countRows() int { return len(c.peers.rows) }

// getValue returns an input's value in a row of the partition.
func (c *windowCursor) getValue(slot, index int) expr.Datum {
	return expr.ReadDatum(c.batch.columns[slot], int(c.peers.rows[index]))
}

// windowFunction returns the result for the cursor's row.
type windowFunction func(c *windowCursor) expr.Datum

func newIntDatum(n int) expr.Datum { return expr.Datum{Word: int64(n)} }

// rankingFunctions are the window functions without arguments.
var rankingFunctions = map[string]struct {
	resultType vector.Type
	compute    windowFunction
}{
	"row_number": {expr.Int, func(c *windowCursor) expr.Datum { return newIntDatum(c.rowIndex + 1) }},
	"rank":       {expr.Int, func(c *windowCursor) expr.Datum { return newIntDatum(c.peers.starts[c.peerGroupIndex] + 1) }},
	"dense_rank": {expr.Int, func(c *windowCursor) expr.Datum { return newIntDatum(c.peerGroupIndex + 1) }},
	"percent_rank": {expr.Float, func(c *windowCursor) expr.Datum {
		return expr.NewFloatDatum(float64(c.peers.starts[c.peerGroupIndex]) / float64(max(c.countRows()-1, 1)))
	}},
	"cume_dist": {expr.Float, func(c *windowCursor) expr.Datum {
		return expr.NewFloatDatum(float64(c.peers.starts[c.peerGroupIndex+1]) / float64(c.countRows()))
	}},
}

func needsWindow(node *pg.FuncCall) bool {
	name := parser.GetBuiltinName(node.GetFuncname())
	_, isRanking := rankingFunctions[name]
	return isRanking || slices.Contains([]string{"ntile", "first_value", "last_value", "nth_value", "lag", "lead"}, name)
}

// bindPositional binds a window function that is not an aggregate.
func (s *selectPlanner) bindPositional(node *pg.FuncCall) (f windowFunction, result vector.Type, arguments []*expr.Expr, err error) {
	if err := parser.CheckSupportedFields(node, "funcname", "funcformat", "args", "over"); err != nil {
		return nil, result, nil, err
	}
	name, args := parser.GetBuiltinName(node.Funcname), node.Args
	if ranking, ok := rankingFunctions[name]; ok && len(args) == 0 {
		return ranking.compute, ranking.resultType, nil, nil
	}
	values, n := args[:min(len(args), 1)], 1
	switch {
	case name == "ntile" && len(args) == 1:
		n, err = s.bindPositiveInt(args[0], name)
		return newNtileFunction(n), expr.Int, nil, err
	case name == "first_value" && len(args) == 1:
		f = newNthValueFunction(1)
	case name == "last_value" && len(args) == 1:
		f = getLastValue
	case name == "nth_value" && len(args) == 2:
		n, err = s.bindPositiveInt(args[1], name)
		f = newNthValueFunction(n)
	case (name == "lag" || name == "lead") && len(args) >= 1 && len(args) <= 3:
		if len(args) > 1 {
			n, err = s.bindNonNegativeInt(args[1], "the offset of "+name, -1)
		}
		if len(args) > 2 {
			values = []*pg.Node{args[0], args[2]}
		}
		f = newLagLeadFunction(n, name == "lag")
	default:
		err = parser.NewUnsupportedError(fmt.Sprintf("the window function %s with %d arguments", name, len(args)))
	}
	if err == nil {
		arguments, err = s.bindValueAndDefault(name, values)
	}
	if err != nil {
		return nil, result, nil, err
	}
	return f, arguments[0].Type, arguments, nil
}

// bindValueAndDefault binds a value and, if there is one, a default of the same type.
func (s *selectPlanner) bindValueAndDefault(name string, nodes []*pg.Node) ([]*expr.Expr, error) {
	binder := s.newBinder(windowClause)
	first, err := binder.BindValue(nodes[0])
	if err != nil || len(nodes) == 1 {
		return []*expr.Expr{first}, err
	}
	second, err := binder.BindNode(nodes[1])
	if err != nil {
		return nil, err
	}
	return binder.UnifyTypes(name, first, second)
}

func (s *selectPlanner) bindPositiveInt(node *pg.Node, function string) (int, error) {
	n, err := s.bindNonNegativeInt(node, "the integer argument of "+function, 0)
	if err == nil && n == 0 {
		err = fmt.Errorf("the integer argument of %s must be greater than zero", function)
	}
	return n, err
}

// newNtileFunction divides the rows into bucketCount buckets. The first buckets each get one row of the remainder.
func newNtileFunction(bucketCount int) windowFunction {
	return func(c *windowCursor) expr.Datum {
		size, largerBucketCount := c.countRows()/bucketCount, c.countRows()%bucketCount
		if c.rowIndex < largerBucketCount*(size+1) {
			return newIntDatum(c.rowIndex/(size+1) + 1)
		}
		return newIntDatum((c.rowIndex-largerBucketCount)/size + 1)
	}
}

// newLagLeadFunction returns lag or lead. A negative distance represents a NULL offset.
func newLagLeadFunction(distance int, isLag bool) windowFunction {
	return func(c *windowCursor) expr.Datum {
		index := c.rowIndex + distance
		if isLag {
			index = c.rowIndex - distance
		}
		switch {
		case distance >= 0 && index >= 0 && index < c.countRows():
			return c.getValue(c.arguments[0], index)
		case distance >= 0 && len(c.arguments) > 1:
			return c.getValue(c.arguments[1], c.rowIndex)
		}
		return expr.Null
	}
}

func newNthValueFunction(n int) windowFunction {
	return func(c *windowCursor) expr.Datum {
		if from, to := c.getFrameBounds(); from+n <= to {
			return c.getValue(c.arguments[0], from+n-1)
		}
		return expr.Null
	}
}

func getLastValue(c *windowCursor) expr.Datum {
	if from, to := c.getFrameBounds(); from < to {
		return c.getValue(c.arguments[0], to-1)
	}
	return expr.Null
}

// newFrameAggregate aggregates each row's frame. It reuses the previous row's accumulator if the frame only grew at
// its end.
func newFrameAggregate(reducer *reducer) windowFunction {
	return func(c *windowCursor) expr.Datum {
		from, to := c.getFrameBounds()
		if from != c.from || to < c.to {
			c.accumulator, c.from, c.to = accumulator{reducer: reducer, input: c.batch.columns[c.arguments[0]]}, from, from
		}
		for ; c.to < to; c.to++ {
			c.accumulator.addRow(c.peers.rows[c.to], 1)
		}
		return c.accumulator.getResult()
	}
}
