package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"streamcube/segment"
)

// version is set by the linker flags of a release. Other builds use the version that Go derives from git.
var version string

type versionCommand struct{}

func (*versionCommand) Run(_ context.Context, a *app) error {
	buildInfo, _ := debug.ReadBuildInfo() // every binary built from a module has it
	_, err := fmt.Fprintf(a.stdout, "streamcube %s\nstorage format %d\n%s %s/%s\n",
		cmp.Or(version, buildInfo.Main.Version), segment.FormatVersion, buildInfo.GoVersion, runtime.GOOS, runtime.GOARCH)
	return err
}
