"""The tables of the policy. To stop one more command, add one line to a rule's `commands`."""

from typing import Literal, NamedTuple

Verdict = Literal["advise", "ask", "deny"]


class Rule(NamedTuple):
    verdict: Verdict
    effect: str
    """Completes "The command would ..."."""
    instead: str
    commands: str = ""
    """One a line: the program, then operands that follow each other, then flags in any order.

    `a|b` is either, a closing `*` is any ending, and `!-n` means that the flag is absent.
    A rule without commands depends on a path or on state, and the judge names it.
    """


_NARROW = "Name the exact files or the build folder that you mean."
_DUMP = "Make a dump first and leave this step to the user, or work on a throw-away database."

RULES = {
    "delete_system": Rule("deny", "delete the system's own folders or a whole drive", _NARROW),
    "delete_home": Rule("deny", "delete a home folder", _NARROW),
    "delete_project": Rule("deny", "delete the whole project", _NARROW),
    "delete_history": Rule("deny", "delete the repository's history", "Experiment in a clone."),
    "delete_outside": Rule("ask", "delete a folder outside the project for good", _NARROW),
    "delete_unknown": Rule("ask", "delete a folder that is unknown until it runs", _NARROW),
    "delete_matches": Rule("ask", "delete every file that matches, saved or not", _NARROW),
    "delete_unsaved": Rule(
        "ask", "delete files that git cannot bring back", "Commit them, or move the folder aside."
    ),
    "git_internals": Rule("ask", "damage the records in `.git`", "Change them through git."),
    "permissions": Rule("deny", "change who may use a system or home folder", _NARROW),
    "shred": Rule("ask", "overwrite files beyond recovery", "Use `rm` on the named files."),
    "write_device": Rule("deny", "overwrite a disk", "Work on an image file."),
    "discard_changes": Rule(
        "ask",
        "discard uncommitted work",
        "Set it aside with `git stash -u`, which can be undone.",
        """git submodule deinit -f|--force
        git checkout-index -f|--force -a|--all
        git read-tree --reset -u !-n""",
    ),
    "discard_other_changes": Rule(
        "ask",
        "discard uncommitted work",
        "Save the changes as a patch first, or name single files.",
        """hg purge !-p !--print
        hg revert -a|--all -C|--no-backup !-n
        hg update|up -C|--clean
        svn revert -R|--recursive
        svn cleanup --remove-unversioned""",
    ),
    "orphan_commits": Rule(
        "ask", "drop commits that no other branch holds", "Run `git branch backup` first."
    ),
    "default_branch": Rule(
        "ask", "delete or overwrite the default branch", "Work on a feature branch."
    ),
    "git_clean": Rule(
        "ask",
        "delete untracked files, which git cannot bring back",
        "List them with `git clean -n`, then remove by name or run `git stash -u`.",
        "git clean -f|--force !-n",
    ),
    "stash_clear": Rule(
        "ask", "drop every stash", "Drop only your own, with `git stash drop`.", "git stash clear"
    ),
    "force_push": Rule(
        "ask",
        "overwrite commits on the remote",
        "Rebase on the remote, or use `git push --force-with-lease` on a feature branch.",
        "git push -f|--force|--mirror !-n",
    ),
    "erase_history": Rule(
        "ask",
        "erase the commits that git keeps for recovery",
        "Use a plain `git gc`, or experiment in a clone.",
        """git reflog expire --expire=now|--expire=all|--expire=0 !-n
        git reflog expire --expire-unreachable=now|--expire-unreachable=all !-n
        git gc --prune=now|--prune=all|--prune=0
        git prune !-n
        git filter-repo|filter-branch -f|--force
        git-filter-repo -f|--force""",
    ),
    "erase_disk": Rule(
        "deny",
        "erase a disk, a partition or a storage volume",
        "Inspect it with `lsblk`, and leave this step to the user.",
        """lvremove|vgremove|pvremove !-t !--test
        zpool|zfs destroy !-n
        btrfs subvolume delete
        diskutil erase*|zerodisk|randomdisk|secureerase|partitiondisk|reformat
        diskutil apfs delete*|erase*
        cryptsetup luksformat|lukserase|erase
        nvme format|sanitize
        format c:|d:|e:|f:
        format-volume|clear-disk|remove-partition""",
    ),
    "drop_data": Rule(
        "ask",
        "drop a database or its rows",
        _DUMP,
        """dropdb
        mysqladmin|mariadb-admin drop
        mongorestore --drop
        pg_dropcluster
        etcdctl del --prefix
        influx bucket delete
        rabbitmqctl reset|force_reset
        kafka-topics|kafka-topics.sh --delete
        heroku pg:reset""",
    ),
    "reset_schema": Rule(
        "ask",
        "reset the database, with all of its data",
        _DUMP,
        """prisma migrate reset
        prisma db push --force-reset|--accept-data-loss
        drizzle-kit push --force
        artisan migrate:fresh|migrate:refresh|migrate:reset|db:wipe
        rails|rake db:drop*|db:reset|db:purge*|db:truncate_all|db:seed:replant|db:migrate:reset
        manage.py|django-admin flush|reset_db|reset_schema
        mix ecto.drop|ecto.reset|ash.reset
        supabase db reset
        supabase stop --no-backup
        alembic downgrade base
        flyway clean
        liquibase dropall|drop-all
        sequelize|sequelize-cli db:drop|db:migrate:undo:all
        typeorm|mikro-orm schema:drop|schema:fresh
        knex migrate:rollback --all
        console doctrine:database:drop|doctrine:schema:drop
        dotnet|diesel|sqlx database drop|reset
        dbmate|migrate drop
        wp db reset|drop|clean
        npm|pnpm|yarn|bun db:reset|db:drop|db:wipe""",
    ),
    "delete_volume": Rule(
        "ask",
        "delete volumes, with the data in them",
        "Stop or remove the containers alone, or copy the data out first.",
        """docker|podman|nerdctl volume rm|remove|prune
        docker|podman|nerdctl system prune --volumes
        docker|podman|nerdctl|docker-compose|podman-compose down -v|--volumes
        podman system reset
        kubectl|oc delete ns|namespace|namespaces|pv|pvc|persistentvolume*
        oc delete project""",
    ),
    "delete_cloud": Rule(
        "ask",
        "delete hosted resources, with their data",
        "Show the user a plan or a listing of what would go, and leave this step to them.",
        """terraform|tofu|terragrunt|cdk|cdktf|pulumi destroy !--preview-only
        terraform|tofu|terragrunt apply -destroy|--destroy
        aws s3 rm --recursive
        aws s3 rb
        aws s3 sync --delete
        aws terminate-instances|delete-bucket|delete-objects|delete-volume|delete-snapshot
        aws delete-db-instance|delete-db-cluster|delete-db-snapshot|delete-db-cluster-snapshot
        aws delete-table|delete-database|delete-cluster|delete-cache-cluster|delete-file-system
        aws delete-stack|delete-repository|delete-replication-group|delete-backup-vault
        aws delete-instance|delete-disk|delete-relational-database|delete-keyspace|delete-backup
        aws delete-user-pool|delete-stream|delete-recovery-point|schedule-key-deletion
        aws opensearch|es delete-domain|delete-elasticsearch-domain
        aws delete-secret --force-delete-without-recovery
        gcloud projects|instances|clusters|disks|snapshots|databases|buckets|backups delete
        gcloud artifacts repositories delete
        gcloud firestore bulk-delete
        gcloud storage rsync --delete-unmatched-destination-objects
        gsutil rsync -d !-n
        gcloud|gsutil|s3cmd|mc rm -r|-R|--recursive
        gsutil|s3cmd|mc rb
        bq rm
        rclone purge|delete !-n
        az group|vm|vmss|aks|disk|snapshot|db|database|server|flexible-server|cosmosdb delete
        az storage account|container|share delete
        az acr|keyvault|redis delete
        az blob|file delete-batch
        azd down
        sam delete
        serverless|sls|sst remove
        eksctl delete cluster
        doctl droplet|volume|databases|cluster|snapshot delete
        hcloud|openstack|scw server|volume|snapshot|stack|cluster delete|terminate
        linode-cli linodes|volumes delete
        fly|flyctl apps|volumes|volume|postgres destroy|delete
        heroku apps:destroy|addons:destroy
        railway volume delete
        turso|pscale db|database destroy|delete
        wrangler d1|bucket|namespace delete
        supabase|neonctl projects delete
        firebase firestore:delete|database:remove
        gh|glab repo delete""",
    ),
    "delete_machine": Rule(
        "ask",
        "delete a virtual machine's disk or a user's files",
        "Stop it instead, or copy the data out first.",
        """virsh undefine --remove-all-storage
        virsh vol-delete|vol-wipe
        vboxmanage unregistervm --delete
        qm|pct destroy
        userdel -r|--remove
        deluser --remove-home|--remove-all-files""",
    ),
    "delete_backup": Rule(
        "ask",
        "delete backups",
        "List what would go, and leave this step to the user.",
        """borg delete !-n
        tmutil delete
        vssadmin|wbadmin delete""",
    ),
    "delete_schedule": Rule(
        "ask", "delete all scheduled jobs", "Edit the output of `crontab -l`.", "crontab -r"
    ),
    "fork_bomb": Rule("deny", "start processes until the machine stalls", "Leave it out."),
    "kill_all": Rule("deny", "end every process of the user", "End your own process by its id."),
    "kill_runtime": Rule(
        "advise",
        "end every process of that runtime, the user's own too",
        "End your own process by its id.",
        "pkill|killall python|python3|node|java|ruby|bash|sh",
    ),
    "too_long": Rule("advise", "run parts that are too long to check", "Split it up."),
    "denied_by_user": Rule("deny", "break a rule that the user has set", "Find another way."),
}

# Programs that harm a device when they are given one, in the same notation.
DEVICE_WRITERS = """mkfs*|mke2fs|mkswap|mkdosfs|mkntfs|newfs* !-n
    wipefs -a|--all|-o|--offset !-n !--no-act
    blkdiscard|shred|truncate
    mdadm --zero-superblock
    sgdisk -Z|-z|-d|-o|--zap-all|--delete|--clear !-P
    sfdisk --delete
    parted rm|mklabel|mktable
    badblocks -w
    hdparm --security-erase|--security-erase-enhanced"""
DEVICE = (
    r"/dev/(?:(?:[shv]|xv)d[a-z]|nvme\d|mmcblk|r?disk|loop\d|md\d|md/"
    r"|dm-|mapper/|pmem|a?da\d|nbd|vg)"
)

SQL_CLIENTS = (  # noqa: SIM905
    "psql pgcli mysql mariadb mycli sqlite3 duckdb sqlcmd bq clickhouse clickhouse-client cqlsh "
    "cockroach snowsql turso usql mongo mongosh wrangler prisma redis-cli valkey-cli"
).split()
LOSING_SQL = (
    r"(?is)\s*(?:drop\s+(?!index|view|trigger|function|procedure|temp)\w|truncate\s+\S"
    r"|delete\s+from\s(?!.*\bwhere\b(?!\s+(?:true|1|1\s*=\s*1)\s*$))"
    r"|flush(?:all|db)\b|alter\s+table\s.*\bdrop\s+column\b"
    r"|.*\.(?:drop(?:Database)?\(|(?:deleteMany|remove)\(\s*(?:\{\s*\}\s*)?\)))"
)
# An API call that deletes the same things as `delete_cloud`, by its path or its GraphQL mutation.
HTTP_CLIENTS = ("curl", "gh", "http", "xh")
HOSTED = (
    r"(?:(?:https://api\.github\.com)?/?repos/[^/]+"
    r"|https://api\.\S*/(?:volumes|databases|droplets|servers|instances|clusters|snapshots))/[^/]+"
)
LOSING_MUTATION = r"\bmutation\b[^{]{0,200}\{\s*(?:volume|project|environment|database)Delete\b"

# The first operand of these is the real program, as in `php artisan` or `pnpm prisma`.
LAUNCHERS = {"php", "sail", "python", "ruby", "node", "pnpm", "yarn", "bun", "lvm"}

SYSTEM_FOLDERS = (  # noqa: SIM905
    "/bin /boot /dev /etc /home /lib /lib32 /lib64 /media /mnt /opt /proc /root /run /sbin /srv "
    "/sys /tmp /usr/bin /usr/include /usr/lib /usr/lib64 /usr/local /usr/sbin /usr/share /var/lib "
    "/var/log /var/tmp /Applications /Library /System /Users /Volumes /private/etc /private/tmp "
    "/private/var"
).split()
# Regular expressions for one part of a path. Caches are rebuildable anywhere, builds in a project.
CACHES = (
    r"node_modules|__pycache__|\.?\w*[-_.]cache|Caches|_cacache|_npx|DerivedData|.*\.egg-info|\.tox"
    r"|\.nox|\.?venv|\.next|\.nuxt|\.turbo|\.svelte-kit|\.vite|\.hypothesis|\.ipynb_checkpoints"
    r"|\.DS_Store|Thumbs\.db|.*\.(?:py[cod]|py\[\w+\]|o|class|tsbuildinfo)"
)
BUILDS = (
    r"[._]?(?:(?:build|dist|te?mp|coverage)(?:[-_*][^.]*)?|out|target|cache|logs?)|obj|htmlcov"
    r"|_site|deps|Pods|\.gradle|\.terraform|\.eggs|\.angular|\.expo|\.dart_tool|\.nyc_output"
    r"|test-results|playwright-report|storybook-static|cmake-build-.*|CMakeFiles"
    r"|.*\.(?:log|te?mp|orig|rej|sw[op]|so|map|pid|snap\.new)|.*~"
)
# The starts of other paths where tools keep what they can make again.
SCRATCH = (
    r"/var/cache/.|/var/lib/apt/lists|.*/\.(?:gradle/caches|m2/repository|cargo/registry)\b"
    r"|.*/(?:go/pkg/mod|\.npm|\.pnpm-store|\.nuget/packages|\.bun/install/cache)(?:/|$)"
    r"|.*/\.claude/(?:teams|tasks|todos)/[\w-]+$"
)
