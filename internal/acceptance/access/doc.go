// Package access tests users, roles, keys and authentication.
package access
