package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
)

// processResult is the duration, peak memory and standard output of a process that has exited.
type processResult struct {
	measurement
	output string
}

func runProcess(input io.Reader, commandLine ...string) processResult {
	// A child inherits its parent's peak RSS, so reset this process's peak first.
	debug.FreeOSMemory()
	abortOnError(os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))

	var stdout, stderr bytes.Buffer
	command := exec.Command(commandLine[0], commandLine[1:]...)
	command.Stdin, command.Stdout, command.Stderr = input, &stdout, &stderr
	startTime := time.Now()
	if err := command.Run(); err != nil {
		abortOnError(fmt.Errorf("%s: %w\n%s", command, err, &stderr))
	}
	return processResult{measurement{seconds: time.Since(startTime).Seconds(), peakMemory: getPeakMemory(command)}, stdout.String()}
}

func getPeakMemory(command *exec.Cmd) uint64 {
	return uint64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) << 10
}

// newCommandLine returns a command line for a data directory.
func (b *bench) newCommandLine(dir string, args ...string) []string {
	return append([]string{filepath.Join(b.scratchDirectory, "streamcube"), "--data", dir}, args...)
}

func (b *bench) runQuery(dir, sql string) resultSet {
	_, rows, _ := strings.Cut(runProcess(nil, b.newCommandLine(dir, "query", "--format", "csv", sql)...).output, "\n")
	return parseResultSet(rows)
}

// server is a background process.
type server struct {
	command *exec.Cmd
	exited  chan struct{}
}

// startServer starts a process, and waits until its log contains readyMessage.
func (b *bench) startServer(readyMessage string, commandLine ...string) server {
	log := must(os.CreateTemp(b.scratchDirectory, "*.log"))
	defer log.Close()
	s := server{exec.Command(commandLine[0], commandLine[1:]...), make(chan struct{})}
	s.command.Stdout, s.command.Stderr = log, log
	abortOnError(s.command.Start())
	go func() {
		_ = s.command.Wait() // the error below includes the log, which is more specific
		close(s.exited)
	}()
	for !bytes.Contains(must(os.ReadFile(log.Name())), []byte(readyMessage)) {
		select {
		case <-s.exited:
			abortOnError(fmt.Errorf("%s exited before it was ready:\n%s", s.command, must(os.ReadFile(log.Name()))))
		case <-time.After(50 * time.Millisecond):
		}
	}
	return s
}

func (s server) Stop() {
	_ = s.command.Process.Signal(syscall.SIGTERM) // it may have exited
	<-s.exited
}

// findFreePortPair returns a loopback port such that both it and the next port are free.
func findFreePortPair() int {
	for {
		first := must(net.Listen("tcp", formatLoopbackAddress(0)))
		port := first.Addr().(*net.TCPAddr).Port
		next, err := net.Listen("tcp", formatLoopbackAddress(port+1))
		abortOnError(first.Close())
		if err == nil {
			abortOnError(next.Close())
			return port
		}
	}
}

func formatLoopbackAddress(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func readFile(path string) string { return string(must(os.ReadFile(path))) }

func writeFile(path, text string) { abortOnError(os.WriteFile(path, []byte(text), 0o644)) }
