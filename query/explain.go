package query

import (
	"strings"

	"streamcube/internal/sql/expr"
	"streamcube/internal/vector"
)

// buildExplainResult returns one row of scan statistics per segment.
func (p *plan) buildExplainResult() *Result {
	var scans []segmentScan
	if p.scan != nil {
		scans = p.scan.segmentScans
	}
	result := &Result{Zone: p.baseBinder.Zone}
	addTextColumn := func(name string, getValue func(segmentScan) string) {
		column := &vector.Vector{Type: expr.Text}
		for _, v := range scans {
			column.AppendText([]byte(getValue(v)))
		}
		result.Names, result.Columns = append(result.Names, name), append(result.Columns, column)
	}
	addIntColumn := func(name string, getValue func(segmentScan) int64) {
		column := &vector.Vector{Type: expr.Int}
		for _, v := range scans {
			column.AppendWord(getValue(v))
		}
		result.Names, result.Columns = append(result.Names, name), append(result.Columns, column)
	}
	addTextColumn("segment", func(v segmentScan) string { return v.ID.String() })
	addIntColumn("events", func(v segmentScan) int64 { return v.EventCount })
	addTextColumn("plan", segmentScan.String)
	addIntColumn("cuboid_rows", func(v segmentScan) int64 { return v.cuboidRows })
	addIntColumn("blocks_read", func(v segmentScan) int64 { return int64(v.BlocksRead) })
	addIntColumn("blocks_pruned", func(v segmentScan) int64 { return int64(v.BlockCount - v.BlocksRead) })
	addIntColumn("rows_read", func(v segmentScan) int64 { return v.RowsRead })
	addIntColumn("rows_kept", func(v segmentScan) int64 { return v.RowsSelected })
	return result
}

func (v segmentScan) String() string {
	if v.prunedBy != "" {
		return "pruned by " + v.prunedBy
	}
	return "cuboid (" + strings.Join(v.cuboid, ", ") + ")"
}
