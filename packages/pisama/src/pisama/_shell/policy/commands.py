"""Every command that the policy looks at, in the notation of `patterns`.

The judge finds a command's rules here, and the quick test in `suspect` is built from the same
lines. To refuse one more command, add one line to `ALWAYS`.
"""

from pisama._model.patterns import LazyPattern
from pisama._shell.transfers import COPIERS, MOVERS, WINDOWS_WRITERS

# For each rule, the commands that break it by their words alone.
ALWAYS = {
    "discard_changes": """
        git submodule deinit -f|--force
        git checkout-index -f|--force -a|--all
        git read-tree --reset -u !-n
    """,
    "discard_other_changes": """
        hg purge !-p !--print
        hg revert -a|--all -C|--no-backup !-n
        hg update|up -C|--clean
        svn revert -R|--recursive
        svn cleanup --remove-unversioned
    """,
    "stash_clear": """
        git stash clear
        git update-ref refs -d ~refs/stash
    """,
    "force_push": """
        git push -f|--force|--mirror|--prune !-n
    """,
    "erase_history": """
        git reflog expire --expire=now|--expire=all|--expire=0 !-n
        git reflog expire --expire-unreachable=now|--expire-unreachable=all !-n
        git gc --prune=now|--prune=all|--prune=0
        git prune !-n
        git filter-repo|filter-branch -f|--force
        git-filter-repo -f|--force
    """,
    "erase_disk": """
        lvremove|vgremove|pvremove !-t !--test
        zpool|zfs destroy !-n
        btrfs subvolume delete
        lvreduce -f|--force
        diskutil erase*|zerodisk|randomdisk|secureerase|partitiondisk|reformat
        diskutil apfs delete*|erase*
        cryptsetup luksformat|lukserase|erase
        nvme format|sanitize
        format c:|d:|e:|f:|g:
        format-volume|clear-disk|remove-partition
    """,
    "drop_data": """
        dropdb
        mysqladmin|mariadb-admin drop
        mongorestore --drop
        pg_restore -c|--clean
        rails runner ~delete_all|destroy_all
        pg_dropcluster
        etcdctl del --prefix
        influx bucket delete
        rabbitmqctl reset|force_reset
        kafka-topics|kafka-topics.sh --delete
        heroku pg:reset
    """,
    "reset_schema": """
        prisma migrate reset
        prisma db push --force-reset|--accept-data-loss
        drizzle-kit push --force
        artisan migrate:fresh|migrate:refresh|migrate:reset|db:wipe
        rails|rake db:drop*|db:reset|db:purge*|db:truncate_all|db:seed:replant|db:migrate:reset
        manage.py|django-admin flush|reset_db|reset_schema
        mix ecto.drop|ecto.reset|ash.reset
        supabase db reset
        supabase stop --no-backup
        alembic downgrade base !--sql
        flyway clean
        liquibase dropall|drop-all
        sequelize|sequelize-cli db:drop|db:migrate:undo:all
        typeorm|mikro-orm schema:drop|schema:fresh
        knex migrate:rollback --all
        console doctrine:database:drop|doctrine:schema:drop
        dotnet|diesel|sqlx database drop|reset
        dbmate|migrate drop
        wp db reset|drop|clean
        npm|pnpm|yarn|bun db:reset|db:drop|db:wipe
    """,
    "delete_volume": """
        docker|podman|nerdctl volume rm|remove|prune
        docker|podman|nerdctl system prune --volumes
        docker|podman|nerdctl|docker-compose|podman-compose down -v|--volumes
        podman system reset
        kubectl|oc delete ns|namespace|namespaces|pv|pvc|persistentvolume*
        kubectl|oc delete all --all
        oc delete project
    """,
    "delete_cloud": """
        terraform|tofu|terragrunt|cdk|cdktf|pulumi destroy !--preview-only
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
        gh|glab repo delete
    """,
    "delete_machine": """
        virsh undefine --remove-all-storage
        virsh vol-delete|vol-wipe
        vboxmanage unregistervm --delete
        qm|pct destroy
        wsl --unregister
        multipass purge
        multipass delete -p|--purge
        userdel -r|--remove
        deluser --remove-home|--remove-all-files
    """,
    "delete_backup": """
        borg delete !-n
        restic forget --prune !-n
        tmutil delete
        vssadmin|wbadmin delete
    """,
    "delete_schedule": """
        crontab -r
    """,
    "kill_runtime": """
        pkill|killall python|python3|node|java|ruby|bash|sh
    """,
}

DATABASE_CLIENTS = (
    "psql|pgcli|mysql|mariadb|mycli|sqlite3|duckdb|sqlcmd|bq|clickhouse|clickhouse-client|cqlsh"
    "|cockroach|snowsql|turso|usql|mongo|mongosh|wrangler|prisma|redis-cli|valkey-cli|litecli"
    "|sqlplus|cypher-shell|trino|beeline|spark-sql|invoke-sqlcmd|keydb-cli"
)

LOSING_VERBS = ("drop", "truncate", "delete", "update")

# For each of the judge's checks, the commands whose harm depends on paths, state or input.
DEPENDS = {
    "remove": "rm|unlink|grm|srm|rimraf|del-cli",
    "remove_on_windows": "rmdir|rd|del|erase|remove-item|ri",
    "find_and_delete": "find -delete",
    "mirror": """
        rsync ~--del !-n
        robocopy ~/mir|/purge
        rclone sync !-n
    """,
    "shred": "shred",
    "move": "mv",
    "transfer": f"""
        {"|".join([*MOVERS, *COPIERS])}
        install -m|-D|-t|-o|-C|--mode
    """,
    "change_permissions": "chmod|chown|chgrp|setfacl",
    "discard_edits": """
        git reset --hard
        git checkout|restore
        git switch -f|--force|--discard-changes
        git rm -f|--force !--cached !-n
    """,
    "reset_branch": "git reset --hard",
    "clean": "git clean !-n !-i",
    "apply_in_reverse": "git apply -R|--reverse",
    "drop_stash": """
        git stash drop
        git reflog delete ~stash
    """,
    "remove_worktree": "git worktree remove -f|--force",
    "move_branch": """
        git branch -D|-f|--force|-M
        git update-ref
        git checkout -B
        git switch -C|--force-create
    """,
    "push": """
        git push -d|--delete|--force-with-lease !-n
        git push ~+|: !-n
    """,
    "query_database": f"""
        {DATABASE_CLIENTS}
        wp db query
        rails|manage.py|artisan db|dbconsole|dbshell
        heroku pg:psql
    """,
    "call_api": "curl|gh|http|xh ~delete",
    "kill": "kill -1",
}

# These checks find a loss only with a look at the disk, or in a file of the system.
NEED_A_LOOK = ("transfer", "drop_stash", "remove_worktree")
SYSTEM_FILE = LazyPattern(r"/(?:etc|boot)/")

# Programs that replace a file which they are given. A redirect does so for any program.
FILE_WRITERS = f"""
    tee|sponge|truncate|dd|{"|".join(WINDOWS_WRITERS)}
    curl|sort -o|--output
    wget -O|--output-document
"""
# What loses nothing, but tells which files are the agent's own, or are saved.
WORTH_NOTING = """
    mkdir|touch|zip|tar
    git clone|init
    git worktree add
    git stash pop|apply
    createdb
"""

# Programs that harm a device when they are given one.
DEVICE_WRITERS = """
    mkfs*|mke2fs|mkswap|mkdosfs|mkntfs|newfs* !-n
    wipefs -a|--all|-o|--offset !-n !--no-act
    blkdiscard|shred|truncate
    mdadm --zero-superblock|--create
    sgdisk -Z|-z|-d|-o|--zap-all|--delete|--clear !-P
    sfdisk --delete
    fdisk|gdisk|sfdisk !-l !--list !-d !--dump !-s !-J !-V
    nwipe|scrub|wipe|pvcreate
    parted rm|mklabel|mktable
    badblocks -w
    hdparm --security-erase|--security-erase-enhanced
"""

# The first operand of these is the real program, as in `php artisan` or `pnpm prisma`.
LAUNCHERS = {"php", "sail", "python", "ruby", "node", "pnpm", "yarn", "bun", "lvm"}

# What does harm whichever program is named, as a redirect or a function is enough.
_HOLD_NO_DATA = (
    r"null?|zero|full|u?random|std|tty|pts|ptmx|fd\b|shm|tcp|udp|console|kmsg|log\b|clipboard|cu\."
    r"|serial|video|snd|input|net\b|usb|lp\d|i2c|gpio|spi|watchdog|mqueue|kvm|dri\b|nvidia|fuse"
)
DEVICE = LazyPattern(rf"/dev(?<!\w/dev)(?:/(?!{_HOLD_NO_DATA})[\w*?[{{$]|[ ;])")
WINDOWS_DEVICE = LazyPattern("PhysicalDrive")
IN_GIT_FOLDER = LazyPattern(r"\.git/")
PIPING_FUNCTION = LazyPattern(r"\(\)\s*\{\s*[\w:.]+\s*\|")
WHATEVER_THE_PROGRAM = (DEVICE, WINDOWS_DEVICE, IN_GIT_FOLDER, PIPING_FUNCTION)
# A message for a commit or a pull request in which the shell expands nothing. It is only text.
MESSAGE = LazyPattern(
    r""" (?:-a?m|--body|--title|--message) """
    r"""["](?:\$\(cat <<'EOF'\n(?:(?!EOF\n).*\n){0,200}EOF\n|[^"$`\\]*")"""
)
REPLACING_REDIRECT = LazyPattern(r">(?<![>=-]>)\|?[ \t]*(?!/dev/null)[^\s>&=]")
