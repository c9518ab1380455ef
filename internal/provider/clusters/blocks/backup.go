// Package blocks declares, checks and converts the structured arguments of etcd_cluster:
// backup, defragment, restore, adopt and flags.
package blocks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	posix "path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hashicorp/terraform-plugin-framework-validators/int64validator"
	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/quorumkeep/terraform-provider-etcd/internal/cloud"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/ops"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/hosts"
	"github.com/quorumkeep/terraform-provider-etcd/internal/provider/tfkit"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

const (
	defaultBackupPeriod = "1h"
	defaultBackupsKept  = 48
	// Without a destination, backups share the members' disks, so there are fewer.
	hostBackupPeriod     = "12h"
	hostBackupsKept      = 5
	shortestBackupPeriod = 5 * time.Second
	longestBackupPeriod  = 366 * 24 * time.Hour
)

type backupModel struct {
	Enabled     types.Bool   `tfsdk:"enabled"`
	Destination types.String `tfsdk:"destination"`
	Every       types.String `tfsdk:"every"`
	Continuous  types.Bool   `tfsdk:"continuous"`
	VerifyEvery types.String `tfsdk:"verify_every"`
	Keep        types.Int64  `tfsdk:"keep"`
	MaxAge      types.String `tfsdk:"max_age"`
	Recipients  types.List   `tfsdk:"recipients"`
	KMSKeyID    types.String `tfsdk:"kms_key_id"`
	Endpoint    types.String `tfsdk:"s3_endpoint"`
	Region      types.String `tfsdk:"s3_region"`
	PathStyle   types.Bool   `tfsdk:"s3_path_style"`
	MetricsDir  types.String `tfsdk:"metrics_dir"`
}

// Backup declares the backup block.
func Backup() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Schedules backups. The hosts take them with their own credentials, and need no " +
			"Terraform run. Without this block, each host keeps a few backups in its `data_dir`. An apply that " +
			"changes this block or adds a host fails unless each host can store a backup. See " +
			"[Backups](../guides/backups.md).",
		Validators: []validator.Object{backupCheck{}},
		Attributes: map[string]schema.Attribute{
			"enabled": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Whether the hosts take scheduled backups. Defaults to `true`. Setting it to " +
					"`false` keeps the backups that exist.",
			},
			"destination": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(parseBackupDestination),
				MarkdownDescription: "Where backups are stored: `s3://bucket/prefix`, or the absolute path of a " +
					"folder on the hosts. The destination gets one backup in each period for the whole cluster. By " +
					"default each host takes its own backups, into the folder `backups` in its `data_dir`.",
			},
			"every": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(parseBackupPeriod),
				MarkdownDescription: "How often a backup is taken, such as `15m` or `1d`. Defaults to " +
					"`" + defaultBackupPeriod + "` with a `destination`, and to `" + hostBackupPeriod + "` without.",
			},
			"continuous": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Also stores every write within about a second, so that a restore can go to any " +
					"moment since the oldest backup that was taken with it on. It needs a `destination`. Defaults to `false`. See " +
					"[Continuous backup](../guides/continuous-backup.md).",
			},
			"verify_every": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(parseBackupPeriod),
				MarkdownDescription: "How often a host [rehearses a restore](../guides/backups.md#rehearsing-a-restore) " +
					"of the newest backup, such as `1d`. By default, none does.",
			},
			"keep": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.Between(1, math.MaxInt32)},
				MarkdownDescription: fmt.Sprintf(
					"How many scheduled backups to keep. Defaults to %d with a `destination`, and to %d without one. "+
						"If `max_age` is set, the default is no limit. On the disk that holds etcd's data, fewer are "+
						"kept when space is short.", defaultBackupsKept, hostBackupsKept),
			},
			"max_age": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(tfkit.ParseDuration),
				MarkdownDescription: "The age at which a scheduled backup is deleted, such as `30d`. The newest " +
					"backup is kept whatever its age. By default there is no age limit. The value must be at least " +
					"`every`.",
			},
			"recipients": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.List{
					listvalidator.NoNullValues(), listvalidator.ValueStringsAre(tfkit.RecipientValidators...),
				},
				MarkdownDescription: "The age or SSH public keys to which the host encrypts each backup. By default " +
					"the host does not encrypt. A restore needs one of the private keys in the provider's " +
					"`snapshot_identities`.",
			},
			"kms_key_id": schema.StringAttribute{
				Optional: true, Validators: tfkit.CheckedBy(ops.CheckNotBlank),
				MarkdownDescription: "The KMS key (ID, ARN or alias) with which S3 encrypts the backups.",
			},
			"s3_endpoint": schema.StringAttribute{
				Optional: true,
				Validators: tfkit.CheckedBy(func(text string) error {
					return ops.S3Config{Endpoint: text}.Validate()
				}),
				MarkdownDescription: "The URL of an S3-compatible server, as the hosts reach it.",
			},
			"s3_region": schema.StringAttribute{
				Optional: true, Validators: tfkit.CheckedBy(ops.CheckNotBlank),
				MarkdownDescription: "The bucket's region. By default the hosts ask the server for it.",
			},
			"s3_path_style": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Puts the bucket's name in the URL's path instead of its host name. Most " +
					"S3-compatible servers need this. Defaults to `false`.",
			},
			"metrics_dir": schema.StringAttribute{
				Optional: true, Validators: tfkit.ParsedBy(parseBackupFolder),
				MarkdownDescription: "The folder in which each host writes its backup metrics, as a Prometheus text " +
					"file. Give the folder that node_exporter's textfile collector reads, for example. Defaults to " +
					"the folder `agent` in `data_dir`.",
			},
		},
	}
}

// parseBackupFolder reads a path on the hosts, which have Linux whatever runs Terraform.
func parseBackupFolder(text string) (string, error) {
	folder := posix.Clean(strings.TrimSpace(text))
	forbidden := func(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune(`"'\:`, r) }
	if !posix.IsAbs(folder) || folder == "/" || strings.ContainsFunc(folder, forbidden) {
		return "", errors.New("a folder on the hosts must be an absolute path below /, without quotes, " +
			"colons or backslashes")
	}
	return folder, nil
}

func parseBackupDestination(text string) (string, error) {
	if strings.HasPrefix(strings.TrimSpace(text), "/") {
		return parseBackupFolder(text)
	}
	location, err := snapshot.ParseLocation(text)
	if err == nil && !location.IsS3() {
		err = errors.New("backups are written by the hosts: " +
			"give s3://bucket/prefix, or an absolute path there, such as /mnt/backups")
	}
	return location.String(), err
}

func parseBackupPeriod(text string) (time.Duration, error) {
	every, err := tfkit.ParseDuration(text)
	unfit := every < shortestBackupPeriod || every > longestBackupPeriod || every%time.Second != 0
	if err == nil && unfit {
		err = fmt.Errorf("%q is not a whole number of seconds between %s and a year", text, shortestBackupPeriod)
	}
	return every, err
}

// backupCheck validates what no single attribute can.
type backupCheck struct{}

func (backupCheck) Description(context.Context) string { return "must be consistent" }

func (c backupCheck) MarkdownDescription(ctx context.Context) string { return c.Description(ctx) }

func (backupCheck) ValidateObject(ctx context.Context, req validator.ObjectRequest, resp *validator.ObjectResponse) {
	if !tfkit.IsSet(req.ConfigValue) {
		return
	}
	model := tfkit.ObjectAs[backupModel](ctx, req.ConfigValue, &resp.Diagnostics)
	tfkit.AddInvalid(&resp.Diagnostics, req.Path.AtName("max_age"), model.checkMaxAge(ctx))
	if model.Continuous.ValueBool() && model.Destination.IsNull() {
		tfkit.AddInvalid(&resp.Diagnostics, req.Path.AtName("continuous"),
			errors.New("a log that stays in data_dir would be lost with the members. "+
				"Give a destination: s3://bucket/prefix, or a folder that all hosts mount"))
	}
	if !model.Destination.IsNull() && !posix.IsAbs(strings.TrimSpace(model.Destination.ValueString())) {
		return
	}
	for _, name := range []string{"kms_key_id", "s3_endpoint", "s3_region", "s3_path_style"} {
		if value := req.ConfigValue.Attributes()[name]; tfkit.IsSet(value) {
			tfkit.AddInvalid(&resp.Diagnostics, req.Path.AtName(name),
				errors.New("it applies only to S3, and these backups go to a folder. "+
					"Remove it, or give an s3:// destination; recipients encrypts backups anywhere"))
		}
	}
}

// defaults gives the period and the number kept that apply unless the block says otherwise.
func (m backupModel) defaults() (every string, keep int) {
	if m.Destination.IsNull() {
		return hostBackupPeriod, hostBackupsKept
	}
	return defaultBackupPeriod, defaultBackupsKept
}

func (m backupModel) disabled() bool { return m.Enabled.Equal(types.BoolValue(false)) }

// checkMaxAge leaves what cannot be parsed to the attributes' own validators.
func (m backupModel) checkMaxAge(ctx context.Context) error {
	if err := tfkit.CheckNotMonths(m.MaxAge.ValueString()); err != nil {
		return err
	}
	usual, _ := m.defaults()
	period := cmp.Or(m.Every.ValueString(), usual)
	every, periodErr := tfkit.ParseDuration(period)
	age, ageErr := tfkit.ParseDuration(m.MaxAge.ValueString())
	if tfkit.Known(ctx, m.Destination, m.Every) && cmp.Or(periodErr, ageErr) == nil && age < every {
		return fmt.Errorf("%s is shorter than the %s between backups, so all but the newest would be deleted. "+
			"Give a longer time, such as 30d, or set keep = 1", m.MaxAge, period)
	}
	return nil
}

// BackupFrom converts a block that is fully known or absent, and returns nil for no backups.
func BackupFrom(
	ctx context.Context, object types.Object, members hosts.MemberHosts, diags *diag.Diagnostics,
) *cluster.Backup {
	model, at := tfkit.ObjectAs[backupModel](ctx, object, diags), path.Root("backup")
	// A local host has no agent to take them.
	allLocal := len(members.Local) > 0 && len(members.Local) == len(members.Specs)
	if model.disabled() || object.IsNull() && allLocal {
		return nil
	}
	every, keep := model.defaults()
	if !model.MaxAge.IsNull() {
		keep = 0 // no limit
	}
	period := types.StringValue(cmp.Or(model.Every.ValueString(), every))
	return &cluster.Backup{
		Destination: tfkit.ParseAt(diags, at.AtName("destination"), model.Destination, parseBackupDestination),
		Every:       tfkit.ParseAt(diags, at.AtName("every"), period, parseBackupPeriod),
		MaxAge:      tfkit.ParseAt(diags, at.AtName("max_age"), model.MaxAge, tfkit.ParseDuration),
		MetricsDir:  tfkit.ParseAt(diags, at.AtName("metrics_dir"), model.MetricsDir, parseBackupFolder),
		Continuous:  model.Continuous.ValueBool(),
		VerifyEvery: tfkit.ParseAt(diags, at.AtName("verify_every"), model.VerifyEvery, parseBackupPeriod),
		Keep:        cmp.Or(int(model.Keep.ValueInt64()), keep),
		Recipients:  tfkit.StringsOf(model.Recipients.Elements()),
		Bucket: cloud.Bucket{
			EncryptionKey: strings.TrimSpace(model.KMSKeyID.ValueString()),
			Endpoint:      model.Endpoint.ValueString(),
			Region:        strings.TrimSpace(model.Region.ValueString()),
			PathStyle:     model.PathStyle.ValueBool(),
		},
	}
}

// CheckBackup refuses a schedule that the hosts, or this build of the provider, cannot keep.
// The block may hold unknown values.
func CheckBackup(ctx context.Context, object types.Object, members hosts.MemberHosts, diags *diag.Diagnostics) {
	model := tfkit.ObjectAs[backupModel](ctx, object, diags)
	offByDefault := object.IsNull() && len(members.Local) == len(members.Specs)
	if model.disabled() || model.Enabled.IsUnknown() || offByDefault {
		return
	}
	refuse := func(err error) {
		diags.AddAttributeError(path.Root("backup"), "Cannot schedule backups", tfkit.Sentence(err))
	}
	destination, _ := parseBackupFolder(model.Destination.ValueString())
	for _, spec := range members.Specs {
		if !object.IsNull() && slices.Contains(members.Local, spec.Name) {
			refuse(fmt.Errorf("the agent takes them under systemd, and the host of %q is local, so it has none. "+
				"Remove the backup block, and use etcd_snapshot", spec.Name))
			return
		}
		if dir := spec.Host.DataDir; dir != "" && strings.HasPrefix(destination+"/", dir+"/") {
			refuse(fmt.Errorf("%s is inside the data_dir of %q, which the provider clears when a member leaves. "+
				"Choose another destination, or leave it out", destination, spec.Name))
			return
		}
	}
	if err := ops.CheckEmbeddedAgent(); err != nil {
		refuse(err)
	}
}

// BackupToObject is the inverse of BackupFrom. What has its default value is null.
func BackupToObject(ctx context.Context, b *cluster.Backup, diags *diag.Diagnostics) types.Object {
	absent := types.ObjectNull(tfkit.AttributeTypes(Backup().Type()))
	if b == nil || b.Equal(BackupFrom(ctx, absent, hosts.MemberHosts{}, diags)) {
		return absent
	}
	every, keep := backupModel{Destination: tfkit.StringOrNull(b.Destination)}.defaults()
	usualPeriod, _ := parseBackupPeriod(every)
	model := backupModel{
		Destination: tfkit.StringOrNull(b.Destination), MetricsDir: tfkit.StringOrNull(b.MetricsDir),
		Every: tfkit.DurationUnless(b.Every, usualPeriod), MaxAge: tfkit.DurationUnless(b.MaxAge, 0),
		Recipients: types.ListNull(types.StringType), KMSKeyID: tfkit.StringOrNull(b.EncryptionKey),
		Endpoint:   tfkit.StringOrNull(b.Endpoint),
		Region:     tfkit.StringOrNull(b.Region),
		PathStyle:  tfkit.TrueOrNull(b.PathStyle),
		Continuous: tfkit.TrueOrNull(b.Continuous), VerifyEvery: tfkit.DurationUnless(b.VerifyEvery, 0),
	}
	if b.Keep != keep || b.MaxAge != 0 {
		model.Keep = tfkit.Int64OrNull(b.Keep)
	}
	if len(b.Recipients) > 0 {
		model.Recipients = tfkit.StringList(b.Recipients)
	}
	return tfkit.ObjectFrom(ctx, Backup().Type(), model, diags)
}
