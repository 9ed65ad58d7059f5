package pgwire

import (
	"errors"
	"os"
	"time"
)

// disconnectWatchDelay lets short queries avoid the cost of disconnect detection.
const disconnectWatchDelay = 50 * time.Millisecond

// watchDisconnect calls onDisconnect if the client disconnects before stop is called. Nothing else may read c until
// then.
func (c *conn) watchDisconnect(onDisconnect func()) (stop func()) {
	done := make(chan struct{})
	timer := time.AfterFunc(disconnectWatchDelay, func() {
		defer close(done)
		if err := c.readAhead(); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			onDisconnect()
		}
	})
	return func() {
		if timer.Stop() {
			return
		}
		_ = c.SetReadDeadline(time.Now()) // on a broken connection, reading fails too
		<-done
		_ = c.SetReadDeadline(time.Time{})
	}
}

// readAhead buffers the client's input for Read, until it has maxMessageBytes or a read fails.
func (c *conn) readAhead() (err error) {
	for data := make([]byte, 4<<10); err == nil && len(c.unread) < maxMessageBytes; {
		var n int
		n, err = c.Conn.Read(data)
		c.unread = append(c.unread, data[:n]...)
	}
	return err
}
