package transform

import (
	"fmt"

	"streamcube/cube"
	"streamcube/ingest/scalar"
	"streamcube/internal/sql/expr"
)

// computedColumn evaluates an expression into a cell.
type computedColumn struct {
	*expr.Expr
	name     string
	fastPath expr.FastPath[int64] // nil for text
	cell     *scalar.Cell
}

func (p *planner) addComputedColumn(computed *cube.Computed) (err error) {
	c := &computedColumn{name: computed.Name, cell: &p.row[p.cube.FindColumnIndex(computed.Name)]}
	if c.Expr, err = p.cube.BindComputed(computed, p.bindColumn); err != nil {
		return err
	}
	if c.Expr, err = p.cube.NewBinder().BindCast(c.Expr, computed.Type); err != nil {
		return err
	}
	if !computed.Type.IsText() {
		c.fastPath = expr.CompileFastPath(c.Expr, p.row)
	}
	p.addStage(c.computeCell)
	return nil
}

func (c *computedColumn) computeCell() (Outcome, error) {
	if c.fastPath != nil {
		if word, ok := c.fastPath(); ok {
			c.cell.SetWord(word)
			return Kept, nil
		}
	}
	switch d, err := c.EvalRow(expr.Row{}); {
	case err != nil:
		return Rejected, fmt.Errorf("column %s: %w", c.name, err)
	case len(d.Text) > scalar.MaxValueBytes:
		return Rejected, fmt.Errorf("column %s: %w", c.name, scalar.ErrValueTooLong)
	case d.Null:
		c.cell.Form = scalar.Null
	case c.Type.IsText():
		c.cell.SetString(d.Text)
		c.cell.SetValidText(c.cell.Text)
	default:
		c.cell.SetWord(d.Word)
	}
	return Kept, nil
}
