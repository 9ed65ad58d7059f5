package storage

import (
	"fmt"
	"io"
	"os"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
)

// blockBytes is the size of one download. Its transfer time is about equal to the request latency.
const blockBytes = 1 << 20

// blockCache is an LRU cache of blocks of remote files. Its slots are in one unlinked local file, so a crash
// leaves no file behind. Entries never go stale, because files are immutable and names are not reused. It is best
// effort: a block that cannot be stored or read is downloaded again.
type blockCache struct {
	local     diskStore
	slotCount int
	downloads singleflight.Group

	mu          sync.RWMutex // prevents the reuse of a slot during a read
	file        *os.File     // nil until the first block
	slotOffsets *lru.Cache[blockKey, int64]
	freeOffsets []int64 // slots whose write failed
}

// blockKey identifies a block by file name and start offset, a multiple of blockBytes.
type blockKey struct {
	name  string
	start int64
}

func newBlockCache(local diskStore, capacityBytes int64) *blockCache {
	slotCount := int(max(1, capacityBytes/blockBytes))
	slotOffsets, _ := lru.New[blockKey, int64](slotCount) // fails only if slotCount < 1
	return &blockCache{local: local, slotCount: slotCount, slotOffsets: slotOffsets}
}

// readBlock fills data from blockOffset in block b. It returns false on a cache miss or a read error.
func (c *blockCache) readBlock(b blockKey, data []byte, blockOffset int64) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	slot, ok := c.slotOffsets.Get(b)
	if !ok {
		return false
	}
	_, err := c.file.ReadAt(data, slot+blockOffset)
	return err == nil
}

func (c *blockCache) storeBlock(b blockKey, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file == nil {
		c.file, _ = c.local.createUnlinkedFile()
	}
	if c.file == nil || c.slotOffsets.Contains(b) {
		return
	}
	slot := c.allocateSlot()
	if _, err := c.file.WriteAt(data, slot); err != nil {
		c.freeOffsets = append(c.freeOffsets, slot)
		return
	}
	c.slotOffsets.Add(b, slot)
}

func (c *blockCache) allocateSlot() (slot int64) {
	switch last := len(c.freeOffsets) - 1; {
	case last >= 0:
		slot, c.freeOffsets = c.freeOffsets[last], c.freeOffsets[:last]
	case c.slotOffsets.Len() < c.slotCount:
		slot = int64(c.slotOffsets.Len()) * blockBytes
	default:
		_, slot, _ = c.slotOffsets.RemoveOldest()
	}
	return slot
}

// cachedFile is a remote file that is read through a cache.
type cachedFile struct {
	cache    *blockCache
	name     string
	size     int64
	download func(data []byte, offset int64) error
}

func (f *cachedFile) Size() int64  { return f.size }
func (f *cachedFile) Close() error { return nil }

func (f *cachedFile) ReadAt(data []byte, offset int64) (n int, err error) {
	for n < len(data) {
		position := offset + int64(n)
		if position >= f.size {
			return n, io.EOF
		}
		b := blockKey{f.name, position - position%blockBytes}
		part := data[n:][:min(int64(len(data)-n), f.getBlockEnd(b)-position)]
		if !f.cache.readBlock(b, part, position-b.start) {
			blockData, err := f.fetchBlock(b)
			if err != nil {
				return n, err
			}
			copy(part, blockData[position-b.start:])
		}
		n += len(part)
	}
	return n, nil
}

func (f *cachedFile) getBlockEnd(b blockKey) int64 { return min(b.start+blockBytes, f.size) }

// fetchBlock downloads and caches a block. Concurrent callers share one download.
func (f *cachedFile) fetchBlock(b blockKey) ([]byte, error) {
	blockData, err, _ := f.cache.downloads.Do(fmt.Sprint(b), func() (any, error) {
		data := make([]byte, f.getBlockEnd(b)-b.start)
		err := f.download(data, b.start)
		if err == nil {
			f.cache.storeBlock(b, data)
		}
		return data, err
	})
	return blockData.([]byte), err
}
