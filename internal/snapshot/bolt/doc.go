// Package bolt checks the structure of a bbolt database, and reads keys from it.
//
// bbolt itself trusts its file. A page that leads back to itself makes it overflow
// the stack or loop for ever, and recover catches neither. Here nothing is mapped,
// every offset is checked before it is used, and the work is linear in the file's size.
package bolt
