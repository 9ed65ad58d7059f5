package cubefile

import (
	"regexp"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v4"

	"streamcube/cube"
	"streamcube/internal/vector"
)

const (
	defaultInterval  = time.Second
	defaultMaxEvents = 2_000_000
	maxEventsLimit   = 1_000_000_000 // rows of a batch are numbered in 32 bits
)

var (
	defaultWindows  = []cube.Grain{cube.Day, cube.Month}
	retentionSyntax = regexp.MustCompile(`^(\d{1,9}) ?(s|min|h|d|w)$`)
)

func (p *fileParser) readTimeColumn(name *yaml.Node) {
	if p.checkScalar(name, "time.column") {
		column, ok := p.resolveColumn(name, name.Value)
		if ok && column.Type.Kind != vector.Timestamp {
			p.addError(name, "the event time must be a timestamp, and %s is %s: change its type (a timestamp reads dates and numbers too)",
				column.Name, column.Type)
		}
		p.cube.TimeColumn = column.Name
	}
}

func (p *fileParser) readZone(name *yaml.Node) {
	if p.checkScalar(name, "time.zone") {
		zone, err := time.LoadLocation(name.Value)
		if err != nil || zone == time.Local {
			p.addError(name, "unknown zone %q: use UTC or a name from the tz database, such as Europe/Paris", name.Value)
			return
		}
		p.cube.Zone = zone
		p.checkLiteralUTC(name)
	}
}

// checkLiteralUTC rejects a format that would parse a time marked as UTC in another zone.
func (p *fileParser) checkLiteralUTC(zoneName *yaml.Node) {
	sample := time.Unix(0, 0).In(p.cube.Zone)
	if _, end := sample.ZoneBounds(); end.IsZero() && vector.GetZoneOffset(0, p.cube.Zone) == 0 {
		return // the zone is an alias of UTC
	}
	columns := p.cube.Columns
	for _, lookup := range p.cube.Lookups {
		columns = slices.Concat(columns, lookup.Columns)
	}
	for _, column := range columns {
		if column.Type.Kind == vector.Timestamp && vector.HasLiteralUTC(column.Format) {
			p.addError(zoneName, "the format %q of column %s has its zone as plain text, so UTC times would be read as times in %s: "+
				"write %%z instead of Z, or %%Z instead of UTC or GMT", column.Format, column.Name, zoneName.Value)
		}
	}
}

func (p *fileParser) readBatch(node *yaml.Node) {
	keys := p.readFields(node, "batch", "interval", "max_events")
	p.cube.Batch = cube.Batch{Interval: defaultInterval, MaxEvents: p.readPositiveInt(keys["max_events"], "max_events", defaultMaxEvents, maxEventsLimit)}
	if text := keys["interval"]; p.checkScalar(text, "interval") {
		interval, err := time.ParseDuration(text.Value)
		if err != nil || interval < time.Millisecond {
			p.addError(text, "interval must be at least 1ms and have a unit, as in 500ms, 1s or 5m, not %q", text.Value)
		}
		p.cube.Batch.Interval = interval
	}
}

func (p *fileParser) readMerge(node *yaml.Node) {
	keys := p.readFields(node, "merge", "auto", "windows")
	p.cube.Merge.Auto = p.readEnum(keys["auto"], "auto", "true", "false") != "false"
	var windows []cube.Grain
	if keys["windows"] == nil {
		windows = slices.DeleteFunc(slices.Clone(defaultWindows), func(window cube.Grain) bool { return !p.cube.HasGrainNestedIn(window) })
	}
	for _, item := range p.readScalarList(keys["windows"], "windows") {
		if window, ok := cube.ParseGrain(p.readEnum(item, "a window", cube.ListGrainNames()...)); ok {
			p.checkWindow(item, window, windows)
			windows = append(windows, window)
		}
	}
	slices.Sort(windows)
	p.cube.Merge.Windows = slices.Compact(windows)
}

func (p *fileParser) checkWindow(location *yaml.Node, window cube.Grain, others []cube.Grain) {
	if !p.cube.HasGrainNestedIn(window) {
		p.addError(location, "no dimension is a grain that nests in the %s window: add %s to the dimensions", window, window.GetDimensionName())
	}
	for _, other := range others {
		if inner, outer := min(window, other), max(window, other); !inner.NestsIn(outer) {
			p.addError(location, "a %s can straddle two %ss, so the windows cannot have both: keep one", inner, outer)
		}
	}
}

// readRetention rejects the ambiguous unit "m": reading months as minutes would delete a cube's history.
func (p *fileParser) readRetention(node *yaml.Node) {
	const maxRetention = 200 * 365 * 24 * time.Hour
	if !p.checkScalar(node, "retention") {
		return
	}
	if _, ok := p.cube.FindTimeDimension(); !ok {
		p.addError(node, "retention requires an event time dimension: add a grain such as day_start to the dimensions")
	}
	if parts := retentionSyntax.FindStringSubmatch(node.Value); parts != nil {
		n, _ := strconv.Atoi(parts[1])
		if unit := cube.GetRetentionUnit(parts[2]); time.Duration(n) <= maxRetention/unit {
			p.cube.Retention = time.Duration(n) * unit
		}
	}
	if p.cube.Retention == 0 {
		p.addError(node, "retention must be an integer with the unit s, min, h, d or w, as in 90d, from 1s to 200 years, not %q; "+
			"leave it out to keep everything", node.Value)
	}
}
