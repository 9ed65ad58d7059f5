package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

// emulatedPrograms are the programs that the test binary emulates when it is invoked under their names.
var emulatedPrograms = map[string]func(args []string) error{
	"streamcube": func([]string) error { main(); return nil },
	"kcat":       produceLines,
	"nats":       sendNATSRequest,
}

// optionalPrograms are the clients that the manual uses and that a developer's machine may lack.
var optionalPrograms = []string{"curl", "psql"}

func TestMain(m *testing.M) {
	program, isEmulated := emulatedPrograms[filepath.Base(os.Args[0])]
	if !isEmulated {
		os.Exit(m.Run())
	}
	if err := program(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(exitFailure)
	}
}

// produceLines emulates `kcat -P -b BROKER -t TOPIC`.
func produceLines(args []string) error {
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(args[2]), kgo.DefaultProduceTopic(args[4]))
	if err != nil {
		return err
	}
	var records []*kgo.Record
	for line := range bytes.Lines(input) {
		records = append(records, kgo.SliceRecord(bytes.TrimSpace(line)))
	}
	return client.ProduceSync(context.Background(), records...).FirstErr()
}

// sendNATSRequest emulates `nats request --raw SUBJECT BODY`.
func sendNATSRequest(args []string) error {
	conn, err := nats.Connect(os.Getenv("NATS_URL"))
	if err != nil {
		return err
	}
	reply, err := conn.Request(args[2], []byte(args[3]), time.Minute)
	if err == nil {
		fmt.Println(string(reply.Data))
	}
	return err
}

// enterDirectoryCopy changes to a temporary directory that has a copy of dir at path, and adds emulatedPrograms to
// PATH.
func enterDirectoryCopy(t *testing.T, dir, path string) {
	executable, err := os.Executable()
	require.NoError(t, err)
	bin, workingDirectory := t.TempDir(), t.TempDir()
	for name := range emulatedPrograms {
		require.NoError(t, os.Symlink(executable, filepath.Join(bin, name)))
	}
	require.NoError(t, os.CopyFS(filepath.Join(workingDirectory, path), os.DirFS(dir)))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Chdir(workingDirectory)
}

func readText(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// findCodeBlocks returns a page's code blocks in one language.
func findCodeBlocks(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// runTranscript runs the commands in the console blocks of page, and compares their output. A command starts with
// "$ ". In its output "…" matches any text, and on a line of its own any lines. A command that ends in "&" starts a
// daemon, after which commands are retried until their output matches. If one of optionalPrograms is missing, the
// other steps run and the test is reported as skipped. Any other missing program fails the test.
func runTranscript(t *testing.T, page string) {
	steps := strings.Split("\n"+strings.Join(findCodeBlocks(page, "console"), ""), "\n$ ")[1:]
	require.NotEmpty(t, steps)
	var retryTimeout time.Duration
	var skippedCommands []string
	for _, step := range steps {
		command, expected, _ := strings.Cut(step, "\n")
		program := strings.Fields(command)[0]
		if _, err := exec.LookPath(program); err != nil {
			require.True(t, slices.Contains(optionalPrograms, program), "$ %s\n%v", command, err)
			skippedCommands = append(skippedCommands, command)
			continue
		}
		if daemon, found := strings.CutSuffix(command, "&"); found {
			startInShell(t, daemon)
			retryTimeout = time.Minute
			continue
		}
		actual := runShellCommand(command)
		for deadline := time.Now().Add(retryTimeout); !matchesPattern(actual, expected) && time.Now().Before(deadline); actual = runShellCommand(command) {
			time.Sleep(50 * time.Millisecond)
		}
		require.True(t, matchesPattern(actual, expected), "$ %s\n%s\nexpected:\n%s", command, actual, expected)
	}
	if len(skippedCommands) > 0 {
		t.Skipf("skipped %d of %d steps because their programs are not installed:\n%s", len(skippedCommands), len(steps), strings.Join(skippedCommands, "\n"))
	}
}

func startInShell(t *testing.T, command string) {
	daemon := exec.CommandContext(t.Context(), "sh", "-c", "exec "+command)
	daemon.Stderr = t.Output()
	require.NoError(t, daemon.Start())
	t.Cleanup(func() { _ = daemon.Wait() }) // the context has killed it
}

func runShellCommand(command string) string {
	output, _ := exec.Command("sh", "-c", command).CombinedOutput() // a failure shows in the output
	return string(output)
}

func matchesPattern(actual, expected string) bool {
	wildcards := strings.NewReplacer("\n…\n", "\n(.*\n)*", "…", ".*")
	return regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta(normalizeWhitespace(expected))) + "$").MatchString(normalizeWhitespace(actual))
}

// normalizeWhitespace removes trailing spaces from each line, and puts one line break before the text and one
// after.
func normalizeWhitespace(text string) string {
	return "\n" + regexp.MustCompile(`(?m)[ \r]+$`).ReplaceAllString(strings.TrimRight(text, "\r\n"), "") + "\n"
}
