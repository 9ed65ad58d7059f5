package main

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strings"
)

const (
	duckDB     = "DuckDB"
	clickHouse = "ClickHouse"
)

var engines = []string{duckDB, clickHouse}

// taskArguments are the keyword arguments of a task in peers.py.
type taskArguments map[string]any

// peerResult is a duration measured inside the peer's process, and a query result as CSV.
type peerResult struct {
	Seconds float64 `json:"seconds"`
	Rows    string  `json:"rows"`
}

// callPeer runs a task of peers.py, and returns its results and its peak memory.
func (b *bench) callPeer(engine, task string, args taskArguments) (results []peerResult, peakMemory uint64) {
	result := runProcess(bytes.NewReader(must(json.Marshal(args))), b.Python, filepath.Join(b.moduleDirectory, "bench", "peers.py"), engine, task)
	abortOnError(json.Unmarshal([]byte(result.output), &results))
	return results, result.peakMemory
}

// newPeerTarget returns a target whose task writes its files to the argument "directory".
func (b *bench) newPeerTarget(name, engine, task string, args taskArguments) benchmarkTarget {
	return benchmarkTarget{name, func(dir string) measurement {
		args["directory"] = dir
		results, peakMemory := b.callPeer(engine, task, args)
		return measurement{results[0].Seconds, peakMemory, getDirectorySize(dir), parseResultSet(results[0].Rows)}
	}}
}

func (b *bench) newPeerLoadTarget(engine string, w workload, file string) benchmarkTarget {
	return b.newPeerTarget(engine, engine, "build_cube", taskArguments{"cube": w, "file": file})
}

func (b *bench) getPeerVersions() string {
	var versions []string
	for _, engine := range engines {
		results, _ := b.callPeer(engine, "get_version", taskArguments{})
		versions = append(versions, engine+" "+strings.Trim(results[0].Rows, "\"\r\n"))
	}
	return strings.Join(versions, ", ")
}

// ensureConvertedFile returns a file in format with all the fields of e. ClickHouse writes Avro, and DuckDB the
// other formats.
func (b *bench) ensureConvertedFile(e eventSet, format string) string {
	engine := duckDB
	if format == "avro" {
		engine = clickHouse
	}
	return b.ensureCached(e.getCacheKey()+"."+format, func(path string) {
		b.callPeer(engine, "convert_file", taskArguments{"file": b.ensureEventFile(e), "columns": eventColumns, "output_file": path})
	})
}

// ensureRawTable returns the directory of a peer's table of e, which has the views narrow and users.
func (b *bench) ensureRawTable(engine string, e eventSet) string {
	return b.ensureCached(e.getCacheKey()+"."+engine, func(path string) {
		b.callPeer(engine, "store_events", taskArguments{"file": b.ensureEventFile(e), "cubes": queriedCubes, "directory": path})
	})
}
