// Package upkeep tests defragmentation, alarms and actions.
package upkeep
