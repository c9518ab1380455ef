// Package cli runs the real Terraform or OpenTofu against providers built from this
// checkout. It needs no test, so the demo uses it too; tests use package workspace.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Find returns the CLI to use: TF_ACC_TERRAFORM_PATH, or else terraform or tofu on PATH.
func Find() (string, error) {
	if path := os.Getenv("TF_ACC_TERRAFORM_PATH"); path != "" {
		return exec.LookPath(path)
	}
	for _, name := range []string{"terraform", "tofu"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("neither terraform nor tofu is on PATH: install one, or set TF_ACC_TERRAFORM_PATH")
}

// Runner runs commands in one root module. Its methods are safe for concurrent use.
type Runner struct {
	// Dir is the root module.
	Dir string

	program string
	support string

	mu       sync.Mutex
	env      map[string]string
	commands []*Command
}

// NewRunner prepares an empty root module under dir. Its providers come only from the plugin folders.
func NewRunner(dir string, pluginDirs ...string) (*Runner, error) {
	program, err := Find()
	if err != nil {
		return nil, err
	}
	r := &Runner{Dir: filepath.Join(dir, "module"), program: program, support: dir}
	config := "disable_checkpoint = true\nprovider_installation {\n"
	for _, plugins := range pluginDirs {
		config += fmt.Sprintf("  filesystem_mirror {\n    path = %q\n  }\n", plugins)
	}
	configFile := filepath.Join(dir, "cli.tfrc")
	r.env = map[string]string{
		"TF_CLI_CONFIG_FILE":        configFile,
		"HOME":                      dir, // the user's own known_hosts may list a test's address
		"TF_IN_AUTOMATION":          "1",
		"TF_INPUT":                  "0",
		"TF_LOG_PROVIDER":           "INFO",
		"CHECKPOINT_DISABLE":        "1",
		"AWS_EC2_METADATA_DISABLED": "true",
	}
	if err := os.MkdirAll(r.Dir, 0o755); err != nil {
		return nil, err
	}
	return r, os.WriteFile(configFile, []byte(config+"}\n"), 0o644)
}

// Setenv sets an environment variable for the commands that follow.
func (r *Runner) Setenv(name, value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.env[name] = value
}

// Unsetenv undoes Setenv.
func (r *Runner) Unsetenv(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.env, name)
}

// environment leaves out the user's own Terraform settings, cloud account and SSH agent.
func (r *Runner) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"TF_", "AWS_", "VAULT_", "SSH_AUTH_SOCK="}, func(prefix string) bool {
			return strings.HasPrefix(entry, prefix)
		})
	})
	for name, value := range r.env {
		env = append(env, name+"="+value)
	}
	return env
}

// Commands returns all commands started so far, oldest first.
func (r *Runner) Commands() []*Command {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.commands)
}

// Run runs a command to its end. The error quotes the output of one that fails.
func (r *Runner) Run(ctx context.Context, args ...string) (Result, error) {
	command, err := r.Start(ctx, args...)
	if err != nil {
		return Result{}, err
	}
	result := command.Wait()
	if result.ExitCode != 0 {
		return result, fmt.Errorf("%s: exit code %d\n%s", command, result.ExitCode, result.Output)
	}
	return result, nil
}

// Outputs are the root module's outputs, sensitive ones included, as JSON.
type Outputs map[string]struct{ Value json.RawMessage }

// Outputs reads the outputs from state.
func (r *Runner) Outputs(ctx context.Context) (Outputs, error) {
	result, err := r.Run(ctx, "output", "-json")
	if err != nil {
		return nil, err
	}
	var outputs Outputs
	return outputs, json.Unmarshal([]byte(result.Stdout), &outputs)
}

// Decode stores an output in the value that into points to.
func (o Outputs) Decode(name string, into any) error {
	output, found := o[name]
	if !found {
		return fmt.Errorf("state has no output %q, only %q", name, slices.Sorted(maps.Keys(o)))
	}
	if err := json.Unmarshal(output.Value, into); err != nil {
		return fmt.Errorf("output %q: %w", name, err)
	}
	return nil
}

// Close kills the commands that still run, and providers that outlived their CLI.
func (r *Runner) Close() {
	for _, command := range r.Commands() {
		command.abort()
	}
}
