// Package certificates tests renewal, rotation and revocation, and that keys stay secret.
package certificates
