package demo

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"streamcube/internal/terminal"
)

// The smallest terminal size that fits the view.
const minTerminalWidth, minTerminalHeight = 80, 24

// display renders a view after each change.
type display interface {
	drawView(*view)
	close()
}

func newDisplay(w io.Writer) display {
	if file, ok := w.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		if width, height, err := term.GetSize(int(file.Fd())); err == nil && width >= minTerminalWidth && height >= minTerminalHeight {
			return &screenDisplay{file: file}
		}
	}
	return &scrollingDisplay{w: w}
}

// screenDisplay rewrites only the lines that change, so that the suggestions can be selected and copied.
type screenDisplay struct {
	file          *os.File
	size          [2]int
	previousLines []string
}

func (s *screenDisplay) drawView(v *view) {
	const clearAll, wrapOff, wrapOn = "\x1b[2J", "\x1b[?7l", "\x1b[?7h"
	frame, lines := wrapOff, v.renderScreen()
	if width, height, _ := term.GetSize(int(s.file.Fd())); s.size != [2]int{width, height} {
		s.size, s.previousLines = [2]int{width, height}, make([]string, len(lines))
		frame += clearAll
	}
	for i, line := range lines {
		if line != s.previousLines[i] {
			frame += formatClearLine(i) + terminal.EscapeText(line)
		}
	}
	s.previousLines = lines
	fmt.Fprint(s.file, frame, formatClearLine(len(lines)), wrapOn)
}

// formatClearLine returns the escape sequence that moves the cursor to the start of line i, counted from 0, and
// clears that line.
func formatClearLine(i int) string { return fmt.Sprintf("\x1b[%d;1H\x1b[K", i+1) }

func (s *screenDisplay) close() {
	fmt.Fprintln(s.file, "\rThe demo has ended, and its data is deleted.")
}

// scrollingDisplay appends lines, for a pipe or a small terminal.
type scrollingDisplay struct {
	w         io.Writer
	drawCount int
}

func (s *scrollingDisplay) drawView(v *view) {
	const eventsPerResult = 8
	lines := []string{v.latestLine}
	switch {
	case s.drawCount == 0:
		lines = slices.Concat(v.renderHeading(), v.suggestions, []string{""})
	case s.drawCount%eventsPerResult == 1:
		lines = slices.Concat(lines, []string{"", "The cube: " + v.summary}, v.renderQueryResult(), []string{""})
	}
	s.drawCount++
	fmt.Fprintln(s.w, terminal.EscapeLines(strings.Join(lines, "\n")))
}

func (s *scrollingDisplay) close() {}
