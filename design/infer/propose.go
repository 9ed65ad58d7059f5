// Package infer proposes a cube file from a sample of events.
package infer

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/charmap"

	"streamcube/cube/cubefile"
	"streamcube/design/sample"
)

// Origin describes the source of a sample.
type Origin struct {
	Name    string // of the topic, or of the file without its extensions
	IsTopic bool
	Format  string // of a topic's messages, if it is not JSON or CSV
}

type proposer struct {
	*cubefile.Draft
	table   *sample.Table
	columns []*column
}

// ProposeCube infers the columns, dimensions, measures and group of a cube from t.
func ProposeCube(t *sample.Table, origin Origin) (*cubefile.Draft, error) {
	if t.EventCount == 0 {
		return nil, errors.Join(fmt.Errorf("%s has no event to propose a cube from", origin.Name), t.FirstSkipError)
	}
	p := proposer{Draft: &cubefile.Draft{Name: cubefile.DeriveCubeName(origin.Name), Format: origin.Format}, table: t}
	p.writeIntro(origin)
	p.readColumns()
	grains := p.chooseEventTime(origin.IsTopic)
	dimensions := p.chooseRoles(len(grains) > 0)
	if len(grains)+len(dimensions) == 0 {
		return nil, fmt.Errorf("%s has no field that could be a dimension: one with single values, not only lists or nulls", origin.Name)
	}
	p.setDimensions(append(grains, dimensions...), len(grains))
	p.writeColumns(origin.IsTopic)
	return p.Draft, nil
}

func (p *proposer) writeIntro(origin Origin) {
	selection := "the first"
	if origin.IsTopic {
		p.Topics, selection = []string{origin.Name}, "the latest"
	}
	if p.table.IsComplete {
		selection = "all"
	}
	p.Intro = fmt.Sprintf("Proposed from %s %s events of %s. The roles are guesses from names and values: "+
		"review them now, since a cube with data cannot drop a dimension or measure, or change its type.",
		selection, humanize.Comma(int64(p.table.EventCount)), origin.Name)
	if p.table.SkippedCount > 0 {
		p.AddNote("%s of the sample's records cannot be read, and would be rejected. The first: %v.",
			humanize.Comma(int64(p.table.SkippedCount)), p.table.FirstSkipError)
	}
	if len(p.table.Columns) == sample.MaxFields {
		p.AddNote("Only the first %d fields were sampled.", sample.MaxFields)
	}
}

func (p *proposer) readColumns() {
	names := cubefile.NameAllocator{}
	for _, sampled := range p.table.Columns {
		p.columns = append(p.columns, newColumn("", sampled.Field, p.table.GetValues(sampled)))
	}
	p.guessEncoding()
	for i, c := range p.columns {
		if p.Encoding != "" {
			c.Path = decodeWindows1252(c.Path)
		}
		c.Name = names.AllocateName(strings.Join(c.Path, "_"))
		switch reason := p.table.Columns[i].UnsupportedReason; {
		case reason != "":
			c.markUnused(reason)
		case !utf8.ValidString(strings.Join(c.Path, "")) || p.Encoding == "" && !matchAll(c.distinctTexts, utf8.Valid):
			c.markUnused("has bytes that are not UTF-8")
		case c.nonNullCount == 0:
			c.markUnused("no value in the sample")
		default:
			p.inferType(c)
		}
	}
}

// guessEncoding selects windows-1252 if most of a file's non-ASCII values are not valid UTF-8.
func (p *proposer) guessEncoding() {
	votes := 0
	for _, c := range p.columns {
		for _, text := range append(slices.Clip(c.distinctTexts), []byte(strings.Join(c.Path, ""))) {
			if !utf8.Valid(text) {
				votes++
			} else if utf8.RuneCount(text) < len(text) {
				votes--
			}
		}
	}
	if votes > 0 && p.table.IsText && len(p.Topics) == 0 {
		p.Encoding = "windows-1252"
		p.AddNote("The file is not UTF-8, and windows-1252 is a guess: change `encoding` if its text is not Western European.")
	}
}

func decodeWindows1252(path []string) (keys []string) {
	for _, key := range path {
		key, _ = charmap.Windows1252.NewDecoder().String(key) // every byte is valid
		keys = append(keys, key)
	}
	return keys
}

// writeColumns lists the used columns before the unused ones.
func (p *proposer) writeColumns(isTopic bool) {
	var unused []cubefile.Column
	for _, c := range p.columns {
		if c.Unused {
			unused = append(unused, c.Column)
		} else {
			p.Columns = append(p.Columns, c.Column)
		}
	}
	p.Columns = append(p.Columns, unused...)
	if p.table.CSV == nil || p.Columns[0].Field == 0 {
		return
	}
	if p.AddNote("The rows seem to have no header, so the columns are identified by position: rename them."); isTopic {
		p.Format = map[byte]string{',': "csv", '\t': "tsv"}[p.table.CSV.Separator]
	}
}
