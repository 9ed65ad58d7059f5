package server

import "slices"

// Role is a part of a daemon's work.
type Role string

// The roles. A daemon with RoleIngest or RoleMerge also competes for the lease to publish events to NATS. Every
// daemon serves /healthz and /metrics.
const (
	RoleIngest Role = "ingest"
	RoleMerge  Role = "merge" // includes retention and garbage collection
	RoleServe  Role = "serve"
)

// Roles is the set of a daemon's roles. An empty set means all roles.
type Roles []Role

// HasAny reports whether r includes at least one of roles.
func (r Roles) HasAny(roles ...Role) bool {
	return len(r) == 0 || slices.ContainsFunc(roles, func(role Role) bool { return slices.Contains(r, role) })
}
