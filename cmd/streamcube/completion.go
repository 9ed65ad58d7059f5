package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/kong"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// completionScripts make the shell run streamcube with the partial command line in COMP_LINE. The shell completes
// file names itself.
var completionScripts = map[string]string{
	"bash": bashCompletion,
	"zsh":  "autoload -U +X bashcompinit && bashcompinit\n" + bashCompletion,
	"fish": "complete -c streamcube -a '(COMP_LINE=(commandline -cp) streamcube)'\n",
}

const bashCompletion = "complete -o default -C streamcube streamcube\n"

func (c *completionCommand) Run(_ context.Context, a *app) error {
	_, err := io.WriteString(a.stdout, completionScripts[c.Shell])
	return err
}

// listCompletions returns the commands, flags or enumerated values that complete the last word of line.
// It returns none where a file name or free text is expected.
func listCompletions(root *kong.Node, line string) []string {
	words := strings.Fields(line + "$") // the sentinel keeps an empty last word
	partial := strings.TrimSuffix(words[len(words)-1], "$")
	command, argumentIndex := root, 0
	var pendingFlag *kong.Flag // the flag whose value comes next
	for _, word := range words[min(1, len(words)-1) : len(words)-1] {
		subcommandIndex := slices.IndexFunc(command.Children, func(child *kong.Node) bool { return child.Name == word })
		switch {
		case pendingFlag != nil:
			pendingFlag = nil
		case len(word) > 1 && word[0] == '-':
			pendingFlag = findValueFlag(command, word)
		case subcommandIndex >= 0:
			command = command.Children[subcommandIndex]
		default:
			argumentIndex++
		}
	}
	if name, value, found := strings.Cut(partial, "="); found { // the shell replaces only the text after "="
		pendingFlag, partial = findValueFlag(command, name), value
	}
	var candidates []string
	switch {
	case pendingFlag != nil:
		candidates = pendingFlag.EnumSlice()
	case strings.HasPrefix(partial, "-"):
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			candidates = append(candidates, "--"+flag.Name)
		}
	case argumentIndex < len(command.Positional):
		candidates = command.Positional[argumentIndex].EnumSlice()
	default:
		for _, child := range command.Children {
			candidates = append(candidates, child.Name)
		}
	}
	return slices.DeleteFunc(candidates, func(candidate string) bool { return candidate == "" || !strings.HasPrefix(candidate, partial) })
}

// findValueFlag returns the flag that word names, if it takes a value.
func findValueFlag(command *kong.Node, word string) *kong.Flag {
	for _, flag := range slices.Concat(command.AllFlags(false)...) {
		if word == "--"+flag.Name && !flag.IsBool() {
			return flag
		}
	}
	return nil
}

// printCompletions reports whether a shell has requested completions, and prints them if so.
func printCompletions(parser *kong.Kong) bool {
	line := os.Getenv("COMP_LINE")
	if line == "" {
		return false
	}
	if cursor, err := strconv.Atoi(os.Getenv("COMP_POINT")); err == nil && cursor >= 0 && cursor < utf8.RuneCountInString(line) {
		line = string([]rune(line)[:cursor])
	}
	for _, completion := range listCompletions(parser.Model.Node, line) {
		fmt.Fprintln(parser.Stdout, completion)
	}
	return true
}
