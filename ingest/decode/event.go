package decode

import (
	"errors"
	"fmt"
	"math"
	"time"

	"streamcube/cube"
	"streamcube/ingest/scalar"
	"streamcube/ingest/transform"
	"streamcube/internal/vector"
)

var (
	errNested           = errors.New("the value is an object or a list: set the column's path to a single value inside it")
	errMissingTimestamp = errors.New("the record has no timestamp: name the column with the event time in time.column")
)

// event is the state of the event that is being decoded.
type event struct {
	cells   []scalar.Cell // the prefix of row that is read from the record
	row     []scalar.Cell // one for each of columns
	outcome transform.Outcome
	// hasNullOrRounded is set if one of cells is NULL or rounded.
	hasNullOrRounded bool
	time             int64 // math.MaxInt64 if the cube has no grain

	columns     []cube.Column
	conversions []vector.Conversion // nil for a string
	timeColumn  int                 // -1 if there is none
	hasGrains   bool
	plan        *transform.Plan
}

func newEvent(c *cube.Cube) *event {
	e := &event{columns: c.ListAllColumns(), timeColumn: c.FindColumnIndex(c.TimeColumn)}
	e.row = make([]scalar.Cell, len(e.columns))
	e.cells = e.row[:len(c.Columns)]
	_, e.hasGrains = c.FindTimeDimension()
	for i, column := range c.Columns {
		var conversion vector.Conversion
		if !column.Type.IsText() {
			parser := c.NewParser(column)
			parser.Rounded = &e.cells[i].Rounded
			conversion = parser.NewConversion()
		}
		e.conversions = append(e.conversions, conversion)
	}
	e.plan = transform.NewPlan(c, e.row)
	return e
}

// convertAndTransform validates every cell, converts those that are not strings to words, and runs the
// transform stages, which set e.outcome. If the event is kept, it also sets e.time.
func (e *event) convertAndTransform(fallbackTime time.Time) (err error) {
	e.hasNullOrRounded = false
	for i, conversion := range e.conversions {
		cell := &e.cells[i]
		switch cell.Rounded = false; {
		case cell.Form == scalar.Nested:
			err = errNested
		case cell.Form == scalar.Invalid:
			err = errors.New(string(cell.Text))
		case cell.Form == scalar.Null:
			e.hasNullOrRounded = true
		case cell.Form != scalar.Text:
		case len(cell.Text) > scalar.MaxValueBytes:
			err = scalar.ErrValueTooLong
		case conversion != nil:
			cell.Word, err = conversion(cell.Text)
			e.hasNullOrRounded = e.hasNullOrRounded || cell.Rounded
		default:
			if cell.Short = scalar.NewShortText(cell.Text); !cell.Short.IsUTF8(cell.Text) {
				err = fmt.Errorf("%s is not UTF-8: convert the text, or for a file give its `encoding` in the cube file", vector.QuotePrefix(cell.Text))
			}
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", e.columns[i].Name, err)
		}
	}
	for _, stage := range e.plan.Stages {
		if e.outcome, err = stage(); e.outcome != transform.Kept {
			return err
		}
	}
	return e.setTime(fallbackTime)
}

func (e *event) setTime(fallbackTime time.Time) error {
	switch {
	case e.timeColumn >= 0 && e.row[e.timeColumn].Form == scalar.Null:
		return fmt.Errorf("column %s: the event time is missing", e.columns[e.timeColumn].Name)
	case !e.hasGrains:
		e.time = math.MaxInt64
	case e.timeColumn >= 0:
		e.time = e.row[e.timeColumn].Word
	case fallbackTime.Unix() < 0 || !vector.IsValidEpoch(fallbackTime.UnixMilli(), vector.Second/1000): // Kafka has -1 for none
		return errMissingTimestamp
	default:
		e.time = fallbackTime.UnixMicro()
	}
	return nil
}
