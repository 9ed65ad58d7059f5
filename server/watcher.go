package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/cube"
	"streamcube/cube/cubefile"
	"streamcube/cube/lookup"
	"streamcube/ingest"
	"streamcube/ingest/file"
	"streamcube/ingest/schema"
)

// pollInterval is how often cube files and lookup files are polled. A file is read once it is unchanged for one
// interval.
const pollInterval = time.Second

// cubeWatcher applies a cube file, and the files of its cube's lookups, to the catalog as they change.
type cubeWatcher struct {
	daemon  *Daemon
	file    fileState // its path is empty for a cube that was given without a file
	reloads chan struct{}

	fileHash string // of the bytes that were read last
	// lookupPaths has the cube file's own paths, by lookup. Another command may store those of its copy of the file.
	lookupPaths map[string]string

	lookupDefinitionID catalog.ID // the definition that lookups belongs to
	lookups            []fileState

	mu sync.Mutex
	// identity is a definition of the cube that the watcher is bound to, or zero while it has none.
	identity catalog.Definition
	problem  error // why the file's current content is not applied
}

func (w *cubeWatcher) getState() (identity catalog.Definition, problem error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.identity, w.problem
}

// errDropped ends a cube's ingestion until the daemon restarts.
var errDropped = errors.New("the cube was dropped, and is no longer read: restart the daemon, with or without its file")

// getCurrent returns the current definition of the watcher's cube, which is zero if it has no cube yet.
func (w *cubeWatcher) getCurrent(ctx context.Context) (catalog.Definition, error) {
	identity, _ := w.getState()
	if identity.Cube == nil {
		return identity, nil
	}
	current, err := w.daemon.Catalog.Definitions.GetCurrentOf(ctx, identity)
	if errors.Is(err, catalog.ErrNotFound) {
		return current, errDropped
	}
	return current, err
}

// readCubeFile returns a cube that the daemon can read from Kafka.
func (w *cubeWatcher) readCubeFile() (*cube.Cube, error) {
	w.file.pollForChange()
	text, _ := os.ReadFile(w.file.path) // cubefile.Load reports the error
	w.fileHash = fmt.Sprintf("%x", sha256.Sum256(text))
	c, err := cubefile.Load(w.file.path)
	if err != nil {
		return nil, err
	}
	return c, checkReadable(c, w.daemon.config.Kafka.Registry)
}

func checkReadable(c *cube.Cube, registry *schema.Registry) error {
	if len(c.Topics) == 0 {
		return fmt.Errorf("cube %s has no topics to read: add `topics: [NAME]` to its file", c.Name)
	}
	_, err := schema.NewFinder(c, registry)
	return err
}

// applyCube makes c the current definition, unless readErr is set or the catalog rejects c. That error becomes the
// watcher's problem, and the stored definition stays in use. Only transient errors are returned.
func (w *cubeWatcher) applyCube(ctx context.Context, c *cube.Cube, readErr error) error {
	recorded, err := w.findCubeFile(ctx, c)
	if err != nil {
		return err
	}
	name := recorded.Cube
	problem := readErr
	if conflict := w.daemon.claimCube(w, name); conflict != nil {
		name, problem = "", conflict
	} else if c != nil && c.Name != name {
		problem = fmt.Errorf("the cube's name has changed from %s to %s: restart the daemon to read another cube", name, c.Name)
	}
	if problem == nil {
		w.lookupPaths = map[string]string{}
		for _, l := range c.Lookups {
			w.lookupPaths[l.Name] = l.File
		}
		if problem = w.checkSuperseded(ctx, c, recorded); problem == nil {
			problem = w.commitCube(ctx, c, nil)
		}
	}
	if problem == nil {
		problem = w.daemon.Catalog.Definitions.RecordCubeFile(ctx, catalog.CubeFile{Cube: name, Path: w.getAbsolutePath(), Hash: w.fileHash})
	}
	if _, isTransient := errors.AsType[catalog.DatabaseError](problem); isTransient || errors.Is(problem, catalog.ErrStale) || ctx.Err() != nil {
		return cmp.Or(problem, ctx.Err())
	}
	if err := w.bindCube(ctx, name, problem); err != nil {
		return err
	}
	w.file.markRead()
	return nil
}

// findCubeFile returns the record of the watcher's cube. Its Cube is "" if the file is invalid, and has never defined one.
func (w *cubeWatcher) findCubeFile(ctx context.Context, c *cube.Cube) (catalog.CubeFile, error) {
	var name string
	if identity, _ := w.getState(); identity.Cube != nil {
		name = identity.Name
	} else if c != nil {
		name = c.Name
	}
	recorded, err := w.daemon.Catalog.Definitions.GetCubeFile(ctx, name, w.getAbsolutePath())
	recorded.Cube = cmp.Or(name, recorded.Cube)
	return recorded, err
}

// checkSuperseded fails if the file has not changed since a daemon applied it, and another command has changed the cube.
func (w *cubeWatcher) checkSuperseded(ctx context.Context, c *cube.Cube, recorded catalog.CubeFile) error {
	if w.file.path == "" || recorded.Hash != w.fileHash {
		return nil
	}
	current, err := w.daemon.Catalog.Definitions.GetCurrent(ctx, c.Name)
	if err != nil {
		return err
	}
	if changes := cube.DescribeChanges(c, current.Cube); slices.ContainsFunc(changes, func(change cube.Change) bool { return !change.IsRelocation }) {
		return fmt.Errorf("another command has since committed version %d, with %v. Update the file, or to undo that, change it in any way", current.Version, changes)
	}
	return nil
}

func (w *cubeWatcher) getAbsolutePath() string {
	path, _ := filepath.Abs(w.file.path) // without a working directory the file was not read either
	return path
}

// bindCube records the outcome of applyCube, and the cube that has the name, if there is one.
func (w *cubeWatcher) bindCube(ctx context.Context, name string, problem error) error {
	identity, _ := w.getState()
	if identity.Cube == nil && name != "" {
		stored, err := w.daemon.Catalog.Definitions.GetCurrent(ctx, name)
		if err == nil && stored.Name == name {
			identity = stored
		}
		if err != nil && !errors.Is(err, catalog.ErrNotFound) {
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.identity, w.problem = identity, problem
	return nil
}

// describeProblem returns "" if the cube file is applied.
func (w *cubeWatcher) describeProblem() string {
	identity, problem := w.getState()
	switch {
	case problem == nil:
		return ""
	case identity.Cube == nil:
		return fmt.Sprintf("cube file %s is not applied: %v", w.file.path, admin.AddAdvice(problem))
	}
	return fmt.Sprintf("cube file %s is not applied, and the stored definition stays in use: %v", w.file.path, admin.AddAdvice(problem))
}

// commitCube commits c with the files of its lookups. If current is set, it commits only the lookups whose files
// have changed. An invalid lookup file is an error only if the lookup has no earlier snapshot.
func (w *cubeWatcher) commitCube(ctx context.Context, c *cube.Cube, current *catalog.Definition) error {
	files := w.lookups
	if current == nil {
		files = newLookupStates(c)
	}
	tables, problems := make([]*lookup.Table, len(files)), make([]error, len(files))
	var changed []int
	for i := range files {
		if !files[i].pollForChange() && current != nil {
			continue
		}
		l := c.Lookups[i]
		l.File = files[i].path
		table, problem := file.ReadLookup(ctx, c, &l)
		if current == nil || files[i].isUnchanged() {
			tables[i], problems[i], changed = table, problem, append(changed, i)
		}
	}
	if current != nil && changed == nil {
		return nil
	}
	proposal, err := w.proposeDefinition(ctx, c, tables, problems)
	if err != nil || current != nil && proposal.Definition.ID != current.ID { // which would undo another command's definition
		return err
	}
	if err := w.daemon.Catalog.Commit(ctx, catalog.Edit{Proposal: proposal}); err != nil {
		return err
	}
	log := w.daemon.config.Log.With("cube", c.Name)
	for _, change := range proposal.Changes {
		log.Info("changed the definition", "change", change.String())
	}
	if proposal.HasUnusedOffsets {
		log.Warn(catalog.DescribeUnusedOffsets(c.Name))
	}
	for _, i := range changed {
		if problems[i] != nil {
			log.Warn("a lookup's file is not applied, and its last snapshot stays in use", "cause", admin.AddAdvice(problems[i]))
			if err := w.daemon.Catalog.Definitions.RecordLookupProblem(ctx, c.Name, c.Lookups[i].Name, admin.AddAdvice(problems[i])); err != nil {
				return err
			}
		} else if current != nil {
			log.Info("reloaded a lookup", "lookup", c.Lookups[i].Name, "rows", tables[i].Len())
		}
		files[i].markRead()
	}
	if current == nil {
		stored, err := w.daemon.Catalog.Definitions.GetCurrent(ctx, c.Name)
		w.lookupDefinitionID, w.lookups = stored.ID, files
		return err
	}
	return nil
}

// proposeDefinition sets each table that the catalog rejects to nil, stores the cause in problems, and retries.
func (w *cubeWatcher) proposeDefinition(ctx context.Context, c *cube.Cube, tables []*lookup.Table, problems []error) (*catalog.Proposal, error) {
	for {
		proposal, err := ingest.ProposeDefinition(ctx, w.daemon.Catalog, c, tables, w.daemon.config.AllowDataLoss)
		if lookupErr, ok := errors.AsType[*catalog.LookupError](err); ok {
			tables[lookupErr.Index], problems[lookupErr.Index] = nil, lookupErr
			continue
		}
		if errors.Is(err, fs.ErrNotExist) { // there is no snapshot, and the file's problem is the cause
			err = cmp.Or(errors.Join(problems...), err)
		}
		return proposal, err
	}
}

func newLookupStates(c *cube.Cube) []fileState {
	states := make([]fileState, len(c.Lookups))
	for i, l := range c.Lookups {
		states[i].path = l.File
	}
	return states
}

// adoptLookups watches the lookup files of a definition that another command committed. If one is a relocation of
// the cube file's own, the own file is watched instead, and replaces that command's snapshot only once it changes.
func (w *cubeWatcher) adoptLookups(current catalog.Definition) {
	states := newLookupStates(current.Cube)
	for i, l := range current.Lookups {
		ownPath := w.lookupPaths[l.Name]
		if !cube.IsRelocation(ownPath, l.File) {
			continue
		}
		if j := slices.IndexFunc(w.lookups, func(f fileState) bool { return f.path == ownPath }); j >= 0 {
			states[i] = w.lookups[j]
			continue
		}
		states[i].path = ownPath
		states[i].pollForChange()
		states[i].markRead()
	}
	w.lookupDefinitionID, w.lookups = current.ID, states
}

// run polls until ctx ends or the cube is dropped.
func (w *cubeWatcher) run(ctx context.Context) {
	for ticks := time.Tick(pollInterval); ; {
		select {
		case <-ticks:
		case <-w.reloads:
			w.file.isRead = false
			w.file.pollForChange()
		case <-ctx.Done():
			return
		}
		if err := w.pollFiles(ctx); errors.Is(err, errDropped) {
			return
		} else if err != nil && ctx.Err() == nil {
			w.daemon.config.Log.Warn("a cube file or lookup could not be stored, and will be read again", "file", w.file.path, "cause", err)
		}
	}
}

func (w *cubeWatcher) pollFiles(ctx context.Context) error {
	current, err := w.getCurrent(ctx)
	switch {
	case err != nil:
		return err
	case w.file.path != "" && w.file.pollForChange():
		c, readErr := w.readCubeFile()
		if err := w.applyCube(ctx, c, readErr); err != nil {
			return err
		}
		w.logProblem()
		return nil
	case current.Cube == nil:
		return nil
	case current.ID != w.lookupDefinitionID:
		w.adoptLookups(current)
	}
	return w.commitCube(ctx, current.Cube, &current)
}

func (w *cubeWatcher) logProblem() {
	if problem := w.describeProblem(); problem != "" {
		w.daemon.config.Log.Error(problem)
	}
}
