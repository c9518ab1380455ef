package host

import (
	"context"
	"fmt"
	"strconv"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/record"
)

// Markers returns, by folder, the node's marker or else those of the folders in it.
func (n *Node) Markers(ctx context.Context) (map[string]cluster.Marker, error) {
	found, err := n.sections(ctx, script("import-markers"))
	if err != nil {
		return nil, err
	}
	markers := map[string]cluster.Marker{}
	for folder, stored := range found {
		if markers[folder], err = record.Marker.Decode([]byte(stored)); err != nil {
			return nil, fmt.Errorf("the marker in %s cannot be read: %w", folder, err)
		}
	}
	return markers, nil
}

// Declare replaces the declaration.
func (n *Node) Declare(ctx context.Context, declaration cluster.Declaration) error {
	return writeBesideMarker(ctx, n, record.Declaration, declaration)
}

// Declaration fails if there is none.
func (n *Node) Declaration(ctx context.Context) (cluster.Declaration, error) {
	stored, err := n.run(ctx, `head -c "$2" "$1"`, nil, n.path(record.Declaration.Name), strconv.Itoa(record.MaxSize+1))
	if err != nil {
		return cluster.Declaration{}, err
	}
	return record.Declaration.Decode([]byte(stored))
}
