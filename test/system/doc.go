// Package system contains the end-to-end tests, from records to query results, with restarts and faults.
package system
