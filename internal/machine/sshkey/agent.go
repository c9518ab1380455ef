package sshkey

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// Signers lists the keys to offer, in order. Those of the agent work until ctx ends.
func (id Identity) Signers(ctx context.Context) ([]ssh.Signer, error) {
	var signers []ssh.Signer
	if id.key != nil {
		signers = append(signers, id.key)
	}
	if id.useAgent {
		held, err := agentSigners(ctx)
		if err != nil && id.key == nil {
			return nil, fmt.Errorf("no private key is given, and the SSH agent cannot be used: %w; "+
				"give a private key, or add one to an agent with ssh-add", err)
		}
		signers = append(signers, held...)
	}
	if id.certificate == nil {
		return signers, nil
	}
	owner := slices.IndexFunc(signers, func(s ssh.Signer) bool { return Equal(s.PublicKey(), id.certificate.Key) })
	if owner < 0 {
		return nil, errors.New("the SSH agent does not hold the certificate's key; " +
			"add it with ssh-add, or give the private key")
	}
	certified, err := ssh.NewCertSigner(id.certificate, signers[owner])
	if err != nil {
		return nil, fmt.Errorf("using the certificate: %w", err)
	}
	return slices.Insert(signers, 0, certified), nil
}

func agentSigners(ctx context.Context) ([]ssh.Signer, error) {
	conn, err := dialAgent(ctx)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	// Without Close the client reads only after a write, which a Windows pipe needs.
	signers, err := agent.NewClient(struct{ io.ReadWriter }{conn}).Signers()
	if err == nil && len(signers) == 0 {
		err = errors.New("it holds no keys")
	}
	return signers, err
}
