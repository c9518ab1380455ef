package provider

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

	"github.com/quorumkeep/terraform-provider-etcd/internal/agent/embedded"
	"github.com/quorumkeep/terraform-provider-etcd/internal/aws/s3store"
	"github.com/quorumkeep/terraform-provider-etcd/internal/cluster"
	"github.com/quorumkeep/terraform-provider-etcd/internal/snapshot"
)

const (
	defaultBackupPeriod  = "1h"
	defaultBackupsKept   = 48
	shortestBackupPeriod = 5 * time.Second
	longestBackupPeriod  = 366 * 24 * time.Hour
)

type backupModel struct {
	Destination types.String `tfsdk:"destination"`
	Every       types.String `tfsdk:"every"`
	Keep        types.Int64  `tfsdk:"keep"`
	MaxAge      types.String `tfsdk:"max_age"`
	Recipients  types.List   `tfsdk:"recipients"`
	KMSKeyID    types.String `tfsdk:"kms_key_id"`
	Endpoint    types.String `tfsdk:"s3_endpoint"`
	Region      types.String `tfsdk:"s3_region"`
	PathStyle   types.Bool   `tfsdk:"s3_path_style"`
	MetricsDir  types.String `tfsdk:"metrics_dir"`
}

func backupBlock() schema.Block {
	return schema.SingleNestedBlock{
		MarkdownDescription: "Backups that the hosts take by themselves, with their own credentials: one in each period for the whole cluster. Removing the block keeps the files.",
		Validators:          []validator.Object{backupCheck{}},
		Attributes: map[string]schema.Attribute{
			// A required attribute would make the block itself required.
			"destination": schema.StringAttribute{
				Optional: true, Validators: parsedBy(parseBackupDestination),
				MarkdownDescription: "Required. `s3://bucket/prefix`, or the absolute path of a folder on the hosts. A folder that is not a shared mount is lost with its machine.",
			},
			"every": schema.StringAttribute{
				Optional: true, Validators: parsedBy(parseBackupPeriod),
				MarkdownDescription: "The length of a period, such as `15m` or `24h`. Defaults to `" + defaultBackupPeriod + "`.",
			},
			"keep": schema.Int64Attribute{
				Optional: true, Validators: []validator.Int64{int64validator.Between(1, math.MaxInt32)},
				MarkdownDescription: fmt.Sprintf("How many scheduled backups to keep. Defaults to %d, or to no limit if `max_age` is set.", defaultBackupsKept),
			},
			"max_age": schema.StringAttribute{
				Optional: true, Validators: append(parsedBy(parseDuration), stringCheck(checkNotMonths)),
				MarkdownDescription: "Deletes scheduled backups that are older, such as `720h`. The newest is always kept.",
			},
			"recipients": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				Validators: []validator.List{listvalidator.NoNullValues(), listvalidator.ValueStringsAre(checkedBy(func(text string) error {
					_, err := snapshot.ParseRecipients(text)
					return err
				})...)},
				MarkdownDescription: "age or SSH public keys. If there are any, backups are encrypted on the host, and a restore needs one of the private keys.",
			},
			"kms_key_id": schema.StringAttribute{Optional: true, Validators: checkedBy(notBlank), MarkdownDescription: "The KMS key (ID, ARN or alias) with which S3 encrypts the backups."},
			"s3_endpoint": schema.StringAttribute{
				Optional: true, Validators: checkedBy(func(text string) error { return s3store.Config{Endpoint: text}.Validate() }),
				MarkdownDescription: "The URL of an S3-compatible server, as the hosts reach it.",
			},
			"s3_region":     schema.StringAttribute{Optional: true, Validators: checkedBy(notBlank), MarkdownDescription: "The bucket's region. By default the server is asked."},
			"s3_path_style": schema.BoolAttribute{Optional: true, MarkdownDescription: "Puts the bucket in the URL's path, as most S3-compatible servers need."},
			"metrics_dir": schema.StringAttribute{
				Optional: true, Validators: parsedBy(parseBackupFolder),
				MarkdownDescription: "The folder on the hosts for a Prometheus text file, such as the one that node_exporter's textfile collector reads. Defaults to `agent` in `data_dir`.",
			},
		},
	}
}

// parseBackupFolder reads a path on the hosts, which have Linux whatever runs Terraform.
func parseBackupFolder(text string) (string, error) {
	folder := posix.Clean(strings.TrimSpace(text))
	if !posix.IsAbs(folder) || folder == "/" || strings.ContainsFunc(folder, func(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune(`"'\:`, r) }) {
		return "", errors.New("a folder on the hosts must be an absolute path below /, without quotes, colons or backslashes")
	}
	return folder, nil
}

func parseBackupDestination(text string) (string, error) {
	if strings.HasPrefix(strings.TrimSpace(text), "/") {
		return parseBackupFolder(text)
	}
	location, err := snapshot.ParseLocation(text)
	if err == nil && !location.IsS3() {
		err = errors.New("backups are written by the hosts: give s3://bucket/prefix, or an absolute path there, such as /mnt/backups")
	}
	return location.String(), err
}

func parseBackupPeriod(text string) (time.Duration, error) {
	every, err := parseDuration(text)
	if err == nil && (every < shortestBackupPeriod || every > longestBackupPeriod || every%time.Second != 0) {
		err = fmt.Errorf("%q is not a whole number of seconds between %s and a year", text, shortestBackupPeriod)
	}
	return every, err
}

// backupCheck validates what no single attribute can.
type backupCheck struct{}

func (backupCheck) Description(context.Context) string { return "must name a destination" }

func (c backupCheck) MarkdownDescription(ctx context.Context) string { return c.Description(ctx) }

func (backupCheck) ValidateObject(ctx context.Context, req validator.ObjectRequest, resp *validator.ObjectResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	model := objectAs[backupModel](ctx, req.ConfigValue, &resp.Diagnostics)
	if model.Destination.IsNull() {
		addInvalid(&resp.Diagnostics, req.Path, errors.New("it needs a destination: s3://bucket/prefix, or a folder on the hosts"))
	}
	if !posix.IsAbs(strings.TrimSpace(model.Destination.ValueString())) {
		return
	}
	for _, name := range []string{"kms_key_id", "s3_endpoint", "s3_region", "s3_path_style"} {
		if value := req.ConfigValue.Attributes()[name]; !value.IsNull() && !value.IsUnknown() {
			addInvalid(&resp.Diagnostics, req.Path.AtName(name), errors.New("it applies only to S3, and the destination is a folder. Remove it; recipients encrypts backups anywhere"))
		}
	}
}

// backupFromObject converts a block that is fully known, and returns nil if it is absent.
func backupFromObject(ctx context.Context, object types.Object, diags *diag.Diagnostics) *cluster.Backup {
	if object.IsNull() {
		return nil
	}
	model, at := objectAs[backupModel](ctx, object, diags), path.Root("backup")
	backup := &cluster.Backup{
		Keep: int(model.Keep.ValueInt64()), Recipients: stringsOf(model.Recipients.Elements()), KMSKeyID: strings.TrimSpace(model.KMSKeyID.ValueString()),
		Endpoint: model.Endpoint.ValueString(), Region: strings.TrimSpace(model.Region.ValueString()), PathStyle: model.PathStyle.ValueBool(),
	}
	var err error
	if !model.Destination.IsNull() { // backupCheck reports that
		backup.Destination, err = parseBackupDestination(model.Destination.ValueString())
		addInvalid(diags, at.AtName("destination"), err)
	}
	backup.Every, err = parseBackupPeriod(cmp.Or(model.Every.ValueString(), defaultBackupPeriod))
	addInvalid(diags, at.AtName("every"), err)
	if model.MaxAge.IsNull() {
		backup.Keep = cmp.Or(backup.Keep, defaultBackupsKept)
	} else {
		backup.MaxAge, err = parseDuration(model.MaxAge.ValueString())
		addInvalid(diags, at.AtName("max_age"), err)
	}
	if !model.MetricsDir.IsNull() {
		backup.MetricsDir, err = parseBackupFolder(model.MetricsDir.ValueString())
		addInvalid(diags, at.AtName("metrics_dir"), err)
	}
	return backup
}

// checkBackup refuses a schedule that the hosts, or this build of the provider, cannot keep. The block may hold unknown values.
func checkBackup(ctx context.Context, object types.Object, members seating, diags *diag.Diagnostics) {
	if object.IsNull() {
		return
	}
	refuse := func(err error) {
		diags.AddAttributeError(path.Root("backup"), "Cannot schedule backups", sentence(err))
	}
	destination, _ := parseBackupFolder(objectAs[backupModel](ctx, object, diags).Destination.ValueString())
	for _, seat := range members.seats {
		if slices.Contains(members.local, seat.Name) {
			refuse(fmt.Errorf("a systemd timer takes them, and the host of %q is local, so it has none. Remove the backup block, and use etcd_snapshot", seat.Name))
			return
		}
		if dir := seat.Host.DataDir; dir != "" && strings.HasPrefix(destination+"/", dir+"/") {
			refuse(fmt.Errorf("%s is inside the data_dir of %q, which the provider clears when a member leaves. Choose another destination", destination, seat.Name))
			return
		}
	}
	if err := embedded.Check(); err != nil {
		refuse(err)
	}
}
