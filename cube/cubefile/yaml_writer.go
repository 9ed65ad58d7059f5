package cubefile

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	lineWidth = 100
	// Lines longer than maxAlignedWidth are ignored when comments are aligned.
	maxAlignedWidth = 60
)

// yamlWriter accumulates lines of YAML. Its methods add nothing for an empty value.
type yamlWriter struct{ lines []yamlLine }

type yamlLine struct{ text, comment string }

func (p *yamlWriter) addLine(text, comment string) {
	p.lines = append(p.lines, yamlLine{text, comment})
}

func (p *yamlWriter) startSection(comment string) {
	p.addLine("", "")
	p.addWrappedComment("# ", comment)
}

func (p *yamlWriter) addWrappedComment(prefix, comment string) {
	text := ""
	for word := range strings.FieldsSeq(replaceUnprintable(comment)) {
		if text != "" && len(prefix)+len(text)+len(word) >= lineWidth {
			p.addLine(prefix+text[1:], "")
			prefix, text = strings.Replace(prefix, "-", " ", 1), ""
		}
		text += " " + word
	}
	if text != "" {
		p.addLine(prefix+text[1:], "")
	}
}

func (p *yamlWriter) addScalar(indent, key, text string) {
	if text != "" {
		p.addLine(indent+key+": "+FormatScalar(text), "")
	}
}

func (p *yamlWriter) addList(indent, key string, texts []string) {
	if len(texts) > 0 {
		p.addLine(indent+key+": "+FormatList(texts), "")
	}
}

func (p *yamlWriter) addMapping(key string, settings []Setting) {
	if len(settings) > 0 {
		p.addLine(key+": "+formatFlowMapping(settings), "")
	}
}

func formatFlowMapping(settings []Setting) string {
	list := formatFlowSequence(settings, func(s Setting) string { return s.Key + ": " + s.Value })
	return "{" + list[1:len(list)-1] + "}"
}

func (p *yamlWriter) addItems(key, comment string, items []Item) {
	if len(items) > 0 {
		p.startSection(comment)
		p.addLine(key+":", "")
	}
	for _, item := range items {
		if !plainCall().MatchString(item.Text) {
			item.Text = FormatScalar(item.Text)
		}
		p.addLine("  - "+item.Text, item.Comment)
	}
}

// renderBytes returns the text, with the trailing comments of each section aligned.
func (p *yamlWriter) renderBytes() []byte {
	var out bytes.Buffer
	width := 0
	for i, l := range p.lines {
		if l.text == "" {
			width = findCommentColumn(p.lines[i+1:])
		}
		if l.comment == "" {
			fmt.Fprintln(&out, l.text)
		} else {
			fmt.Fprintf(&out, "%-*s  # %s\n", width, l.text, replaceUnprintable(l.comment))
		}
	}
	return append(bytes.TrimSpace(out.Bytes()), '\n')
}

func findCommentColumn(lines []yamlLine) (width int) {
	for i := 0; i < len(lines) && lines[i].text != ""; i++ {
		if n := utf8.RuneCountInString(lines[i].text); lines[i].comment != "" && n <= maxAlignedWidth {
			width = max(width, n)
		}
	}
	return width
}
