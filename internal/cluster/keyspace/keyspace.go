// Package keyspace owns the vocabulary of keys, ranges and permissions. It does no I/O.
package keyspace

import "fmt"

// Key is a key in etcd. Its name and value are bytes, and need not be text.
type Key struct {
	Name, Value string
	// Created and Modified are revisions. Created is zero for a key that does not exist.
	Created, Modified int64
	// Version counts the writes since the key was created.
	Version, Lease int64
}

// Range is the keys from Start up to, but without, End. With no End it is Start alone.
type Range struct{ Start, End string }

// Unbounded is the least key as a Start, and beyond every key as an End.
const Unbounded = "\x00"

// WithPrefix is the keys that begin with a prefix. The empty prefix gives all.
func WithPrefix(prefix string) Range {
	if prefix == "" {
		return Range{Unbounded, Unbounded}
	}
	end := []byte(prefix)
	for i := len(end) - 1; i >= 0; i-- {
		if end[i] < 0xff {
			end[i]++
			return Range{prefix, string(end[:i+1])}
		}
	}
	return Range{prefix, Unbounded}
}

// Between is the keys from start up to, but without, end. It refuses a range that can hold none.
func Between(start, end string) (Range, error) {
	if end != Unbounded && end <= start {
		return Range{}, fmt.Errorf(`the range from %q up to %q holds no key. The end is not part of it, and "\u0000" stands for no end`, start, end)
	}
	return Range{start, end}, nil
}

// Prefix reports whether the range is that of a prefix.
func (r Range) Prefix() (string, bool) {
	if r == WithPrefix("") {
		return "", true
	}
	return r.Start, r == WithPrefix(r.Start)
}

func (r Range) String() string {
	switch prefix, is := r.Prefix(); {
	case is:
		return fmt.Sprintf("the prefix %q", prefix)
	case r.End == "":
		return fmt.Sprintf("the key %q", r.Start)
	}
	return fmt.Sprintf("the range from %q up to %q", r.Start, r.End)
}

// Access is what a permission allows.
type Access string

// The kinds of access.
const (
	ReadAccess      Access = "read"
	WriteAccess     Access = "write"
	ReadWriteAccess Access = "readwrite"
)

// Permission is a role's access to some keys.
type Permission struct {
	Range
	Access Access
}

func (p Permission) String() string { return string(p.Access) + " on " + p.Range.String() }
