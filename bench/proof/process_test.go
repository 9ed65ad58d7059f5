package proof

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/catalog"
	"streamcube/test/testbed"
)

// process is a child process of a test. Its output is logged if the test fails.
type process struct {
	t       *testing.T
	command *exec.Cmd
	logPath string
}

func startProcess(t *testing.T, command *exec.Cmd) *process {
	log, err := os.CreateTemp(t.TempDir(), "log")
	require.NoError(t, err)
	defer log.Close()
	command.Stdout, command.Stderr = log, log
	require.NoError(t, command.Start())
	p := &process{t, command, log.Name()}
	t.Cleanup(func() {
		if command.ProcessState != nil {
			return
		}
		_, _ = command.Process.Kill(), command.Wait()
		if output := p.readOutput(); t.Failed() {
			t.Logf("end of the output of %s:\n%s", command.Path, output[max(0, len(output)-4000):])
		}
	})
	return p
}

func (p *process) readOutput() string {
	output, err := os.ReadFile(p.logPath)
	require.NoError(p.t, err)
	return string(output)
}

// requireKill sends SIGKILL, and requires that the process had not already exited.
func (p *process) requireKill() {
	require.NoError(p.t, p.command.Process.Kill())
	require.EqualError(p.t, p.command.Wait(), "signal: killed", p.readOutput())
}

// requireCleanShutdown sends SIGTERM, and requires exit status 0.
func (p *process) requireCleanShutdown() {
	require.NoError(p.t, p.command.Process.Signal(syscall.SIGTERM))
	require.NoError(p.t, p.command.Wait(), p.readOutput())
}

// readMemoryUsage returns a field of /proc/PID/status in MiB: VmRSS is the current RSS, and VmHWM the peak.
func (p *process) readMemoryUsage(field string) int64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
	require.NoError(p.t, err)
	match := regexp.MustCompile(field + `:\s+(\d+) kB`).FindSubmatch(status)
	require.NotNil(p.t, match, "the process has exited: %s", p.readOutput())
	kilobytes, _ := strconv.ParseInt(string(match[1]), 10, 64)
	return kilobytes >> 10
}

// daemon is `streamcube run`.
type daemon struct {
	*process
	url string
}

func (f *fixture) startDaemon(flags ...string) *process {
	return startProcess(f.t, f.newCommand(f.getRunArgs(append(flags, "--listen", "127.0.0.1:0")...)...))
}

// startDaemonAndWait starts a daemon, and waits until it listens.
func (f *fixture) startDaemonAndWait(flags ...string) daemon {
	return f.waitUntilListening(f.startDaemon(flags...))
}

func (f *fixture) waitUntilListening(p *process) daemon {
	d := daemon{process: p}
	testbed.WaitUntil(f.t, "the daemon to listen", func() bool {
		d.url = regexp.MustCompile(`http://\S+`).FindString(d.readOutput())
		return d.url != ""
	})
	return d
}

func (d daemon) getStatus() catalog.Status {
	var statuses []catalog.Status
	require.NoError(d.t, d.sendRequest(http.MethodGet, "/v1/cubes", "", &statuses))
	return statuses[0]
}

func (d daemon) isHealthy() bool {
	return d.sendRequest(http.MethodGet, "/healthz", "", new(any)) == nil
}

// queryScalar returns the first value of a query's result. It is safe to call from any goroutine.
func (d daemon) queryScalar(sql string) (int64, error) {
	var result struct{ Rows [][]any }
	if err := d.sendRequest(http.MethodPost, "/v1/query?format=json", sql, &result); err != nil || len(result.Rows) == 0 {
		return 0, err
	}
	number, _ := result.Rows[0][0].(float64)
	return int64(number), nil
}

// waitForEventCount waits until the cube has at least minCount events. It times out only if the count stops
// increasing.
func (d daemon) waitForEventCount(minCount int64) {
	for kept := d.getStatus().Kept; kept < minCount; kept = d.getStatus().Kept {
		testbed.WaitUntil(d.t, "more events", func() bool { return d.getStatus().Kept > kept })
	}
}

func (d daemon) sendRequest(method, path, body string, result any) error {
	reply, err := testbed.SendRequest(method, d.url+path, body, nil)
	if err != nil {
		return err
	}
	if reply.Status != http.StatusOK {
		return fmt.Errorf("status %d: %s", reply.Status, reply.Body)
	}
	return json.Unmarshal([]byte(reply.Body), result)
}
