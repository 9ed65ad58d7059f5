package terminal

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// StartProgressBar draws a progress bar of bytes if w is a terminal. finish erases it.
// A total of -1 means unknown.
func StartProgressBar(w io.Writer, label string, total int64, getCompletedBytes func() int64) (finish func()) {
	if file, ok := w.(*os.File); !ok || total == 0 || !term.IsTerminal(int(file.Fd())) {
		return func() {}
	}
	bar := progressbar.NewOptions64(total, progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(label),
		progressbar.OptionShowBytes(true), progressbar.OptionShowCount(), progressbar.OptionSetWidth(20),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
	stop := make(chan struct{})
	var renderer sync.WaitGroup
	renderer.Go(func() {
		for ticks := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-ticks:
				n := getCompletedBytes()
				if total > 0 {
					n = min(n, total-1) // the library clears a full bar, although the work continues
				}
				_ = bar.Set64(n)
			case <-stop:
				_ = bar.Finish()
				return
			}
		}
	})
	return func() {
		close(stop)
		renderer.Wait()
	}
}
