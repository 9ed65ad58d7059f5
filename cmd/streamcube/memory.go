package main

import (
	"fmt"
	"math"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"streamcube/internal/memory"
)

const (
	// minMemory fits the program, one Kafka fetch and a batch that is large enough to build efficiently.
	minMemory = 128 << 20
	// nonHeapMemory is the memory outside the Go heap: the program's code and SQLite's caches.
	nonHeapMemory = 48 << 20
	// fallbackMachineMemory is used when the system's memory size cannot be read.
	fallbackMachineMemory = 4 << 30
	// gcPercent is high to make collections infrequent; the soft memory limit still bounds the heap.
	gcPercent = 300
)

// byteSize is the value of --memory or --cache.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size < minMemory || size > math.MaxInt64 {
		return fmt.Errorf("expected a size of 128MiB or more, such as 512MiB or 2GiB, not %q", text)
	}
	*b = byteSize(size)
	return nil
}

// limitMemory configures the garbage collector for totalBytes, or for the default if totalBytes is 0, and returns
// the memory budget. GOGC and GOMEMLIMIT take precedence if they are set.
func limitMemory(totalBytes int64) *memory.Budget {
	if totalBytes == 0 {
		totalBytes = max(getMachineMemory()/2, minMemory)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(totalBytes - nonHeapMemory)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	return memory.New(totalBytes)
}

func getMachineMemory() int64 {
	size, err := memlimit.FromSystem()
	if err != nil {
		size = fallbackMachineMemory
	}
	if container, err := memlimit.FromCgroup(); err == nil {
		size = min(size, container)
	}
	return int64(size)
}
