package query

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"streamcube/catalog"
	"streamcube/internal/vector"
	"streamcube/segment"
)

const (
	// maxOpenFiles leaves most of the default limit of 1,024 file descriptors to the rest of the process.
	maxOpenFiles = 256
	// idleTimeout limits how long an open handle retains the disk space of a deleted file.
	idleTimeout = time.Minute
)

// cachedFile is an open file that reports its memory use.
type cachedFile interface {
	io.Closer
	getMemorySize() int64
}

// fileCache keeps unreferenced files open, and evicts the least recently used to stay within capacity and
// maxOpenFiles. Entries need no invalidation: files are immutable and names are never reused.
type fileCache struct {
	capacity int64

	mu         sync.Mutex
	entries    map[string]*cacheEntry
	totalBytes int64
	closed     chan struct{}
}

type cacheEntry struct {
	cachedFile
	refCount       int
	accountedBytes int64 // this entry's contribution to totalBytes
	lastUsed       time.Time
}

func newFileCache(capacity int64) *fileCache {
	c := &fileCache{capacity: capacity, entries: map[string]*cacheEntry{}, closed: make(chan struct{})}
	go c.runIdleEviction()
	return c
}

func (c *fileCache) runIdleEviction() {
	for {
		select {
		case <-time.After(idleTimeout):
			c.closeIdleFiles(idleTimeout)
		case <-c.closed:
			return
		}
	}
}

func (c *fileCache) close() {
	close(c.closed)
	c.closeIdleFiles(0)
}

// acquireFile returns the named file, calling open on a cache miss. The file stays open until release is called.
func (c *fileCache) acquireFile(name string, open func() (cachedFile, error)) (_ cachedFile, release func(), err error) {
	entry := c.retainEntry(name, nil)
	if entry == nil {
		opened, err := open()
		if err != nil {
			return nil, nil, wrapStorageError(err)
		}
		if entry = c.retainEntry(name, opened); entry.cachedFile != opened { // a concurrent query cached it first
			_ = opened.Close() // read-only, so no data can be lost
		}
	}
	return entry.cachedFile, func() { c.releaseEntry(entry) }, nil
}

// retainEntry increments the reference count of the named entry. If there is none, it inserts opened, or returns nil
// if opened is nil.
func (c *fileCache) retainEntry(name string, opened cachedFile) *cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries[name] == nil {
		if opened == nil {
			return nil
		}
		c.entries[name] = &cacheEntry{cachedFile: opened}
	}
	c.entries[name].refCount++
	return c.entries[name]
}

func (c *fileCache) releaseEntry(e *cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	size := e.getMemorySize()
	c.totalBytes += size - e.accountedBytes
	e.refCount, e.accountedBytes, e.lastUsed = e.refCount-1, size, time.Now()
	for (c.totalBytes > c.capacity || len(c.entries) > maxOpenFiles) && c.closeOldestFile(0) {
	}
}

func (c *fileCache) closeIdleFiles(minIdleTime time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.closeOldestFile(minIdleTime) {
	}
}

// closeOldestFile closes the least recently used unreferenced file if it has been idle for minIdleTime, and reports
// whether it did.
func (c *fileCache) closeOldestFile(minIdleTime time.Duration) bool {
	var name string
	var oldest *cacheEntry
	for n, e := range c.entries {
		if e.refCount == 0 && (oldest == nil || e.lastUsed.Before(oldest.lastUsed)) {
			name, oldest = n, e
		}
	}
	if oldest == nil || time.Since(oldest.lastUsed) < minIdleTime {
		return false
	}
	delete(c.entries, name)
	c.totalBytes -= oldest.accountedBytes
	_ = oldest.Close() // read-only, so no data can be lost
	return true
}

// cachedSegment is a segment reader that tracks the memory of its loaded dictionaries.
type cachedSegment struct {
	*segment.Reader
	loadedDimensions sync.Map // keyed by dimension name
	dictionaryBytes  atomic.Int64
}

func (e *Engine) openSegment(ctx context.Context, name string) (*cachedSegment, func(), error) {
	f, release, err := e.files.acquireFile(name, func() (cachedFile, error) {
		reader, err := segment.Open(context.WithoutCancel(ctx), e.catalog.Files.Store, name) // it outlives the query
		return &cachedSegment{Reader: reader}, err
	})
	opened, _ := f.(*cachedSegment)
	return opened, release, err
}

func (s *cachedSegment) getDictionary(dimension string) (*vector.Vector, error) {
	dictionary, err := s.ReadDictionary(dimension)
	if err != nil {
		return nil, wrapStorageError(err)
	}
	if _, counted := s.loadedDimensions.LoadOrStore(dimension, nil); !counted {
		s.dictionaryBytes.Add(int64(dictionary.GetByteSize()))
	}
	return dictionary, nil
}

func (s *cachedSegment) getMemorySize() int64 {
	return s.dictionaryBytes.Load() + int64(len(s.Cuboids))*int64(unsafe.Sizeof(segment.Cuboid{}))
}

// cachedIDMapper caches the global IDs of the segments that have local IDs.
type cachedIDMapper struct{ *segment.GlobalIDMapper }

func (n cachedIDMapper) getMemorySize() int64 { return n.GetMemorySize() }

// openIDMapper reuses one version of the global dictionaries while the set of merged segments is unchanged, because
// that version has all their IDs. A merge appends to the dictionaries before it commits, so keying on the latest
// version would remap all its inputs just before they are retired.
func (e *Engine) openIDMapper(ctx context.Context, cube catalog.Snapshot) (*segment.GlobalIDMapper, func(), error) {
	cacheKey := fmt.Append(nil, "id-mapper ", cube.ID, " ", e.missingFileCount.Load(), " ")
	for _, s := range cube.Segments {
		if !s.HasLocalIDs {
			cacheKey = binary.AppendVarint(cacheKey, int64(s.ID))
		}
	}
	f, release, err := e.files.acquireFile(string(cacheKey), func() (cachedFile, error) {
		idMapper, err := segment.OpenGlobalIDMapper(context.WithoutCancel(ctx), e.catalog.Files.Store, cube.Measures, cube.Dictionaries)
		return cachedIDMapper{idMapper}, err
	})
	opened, _ := f.(cachedIDMapper)
	return opened.GlobalIDMapper, release, err
}
