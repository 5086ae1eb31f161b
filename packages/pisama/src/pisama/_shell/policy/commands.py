"""Every command that the policy looks at, in the notation of `patterns`.

The judge finds a command's rules here, and the quick test in `suspect` is built from the same
lines. To refuse one more command, add one line to `ALWAYS`.
"""

from pisama._model.patterns import LazyPattern
from pisama._shell.transfers import COPIERS, COPY_BY_A_VERB, MOVERS, WINDOWS_WRITERS

_RESET = "drop|reset|wipe|nuke|fresh|recreate|truncate"
_RESET_IN_ONE_WORD = "|".join(
    f"db:{verb}|database:{verb}|schema:{verb}|db-{verb}|{verb}-db|{verb}_db|{verb}:db"
    for verb in ("drop", "reset", "wipe", "nuke", "fresh")
)

# For each rule, the commands that break it by their words alone.
ALWAYS = {
    "discard_changes": """
        git submodule deinit -f|--force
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
        gh repo sync --force
    """,
    "erase_history": """
        git reflog expire --expire=now|--expire=all|--expire=0 !-n
        git reflog expire --expire-unreachable=now|--expire-unreachable=all !-n
        git gc --prune=now|--prune=all|--prune=0
        git prune !-n
        git filter-repo -f|--force
        git filter-branch -f|--force !--msg-filter !--env-filter
        git filter-branch -f|--force --tree-filter|--index-filter|--subdirectory-filter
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
        influx delete
        nodetool truncate
        mongoimport --drop
        rabbitmqctl|rabbitmqadmin purge_queue|delete_queue|delete_vhost|purge
        rpk topic delete
        pg_dropcluster
        etcdctl del --prefix
        influx bucket delete
        rabbitmqctl reset|force_reset
        kafka-topics|kafka-topics.sh --delete
        heroku pg:reset
    """,
    "reset_schema": f"""
        * db|database|schema {_RESET}
        * {_RESET_IN_ONE_WORD}
        * migrate|migration|migrations reset|fresh
        * migrate:fresh|migrate:refresh|migrate:reset|migration:fresh|migration:reset
        * downgrade base !--sql
        prisma db push --force-reset|--accept-data-loss
        drizzle-kit push --force
        rails|rake db:drop*|db:purge*|db:truncate_all|db:seed:replant|db:migrate:reset
        rails|rake db:migrate version=0
        manage.py|django-admin flush|reset_schema
        manage.py|django-admin zero ~migrate !--fake !--plan
        mix ecto.drop|ecto.reset|ash.reset
        supabase stop --no-backup
        flyway clean
        liquibase dropall|drop-all
        gradle|gradlew|mvn|mvnw flywayclean|flyway:clean|liquibase:dropall|dropall
        sequelize|sequelize-cli db:migrate:undo:all
        knex|mix migrate:rollback|ecto.rollback --all
        console doctrine:database:drop|doctrine:schema:drop
        console doctrine:fixtures:load !--append
        dotnet database update 0
        dbmate|migrate drop
        migrate down ~-all
        goose reset
        goose down-to 0
        wp|atlas db|schema clean
        wp site empty
    """,
    "delete_volume": """
        docker|podman|nerdctl volume rm|remove|prune
        docker|podman|nerdctl system prune --volumes
        docker|podman|nerdctl|docker-compose|podman-compose down -v|--volumes
        podman system reset
        kubectl|oc delete ns|namespace|namespaces|pv|pvc|persistentvolume*
        kubectl|oc delete crd|crds|customresourcedefinition*
        kubectl|oc delete all --all
        oc delete project
    """,
    "delete_cloud": """
        terraform|tofu|terragrunt|cdk|cdktf|pulumi destroy !--preview-only
        terraform|tofu|terragrunt apply -destroy|--destroy
        aws s3 rm --recursive
        aws s3 rb
        aws s3 sync --delete
        aws delete-objects|delete-recovery-point|schedule-key-deletion
        aws opensearch|es delete-domain|delete-elasticsearch-domain
        aws delete-secret --force-delete-without-recovery
        gcloud firestore bulk-delete
        gcloud storage rsync --delete-unmatched-destination-objects
        gsutil rsync -d !-n
        gcloud|gsutil|s3cmd|mc rm -r|-R|--recursive
        gsutil|s3cmd|mc rb
        bq rm
        rclone purge|delete !-n
        azcopy rm|remove ~--recursive
        az group delete !--group
        az storage account|container|share delete
        az blob|file delete-batch
        azd down
        sam delete
        serverless|sls|sst remove
        heroku addons:destroy
        vercel remove|rm
        firebase firestore:delete|database:remove
    """,
    "delete_machine": """
        virsh undefine --remove-all-storage
        virsh vol-delete|vol-wipe
        vboxmanage unregistervm --delete
        qm|pct destroy
        wsl --unregister
        multipass purge
        multipass delete -p|--purge
        vagrant destroy
        minikube|colima|limactl|lxc|incus delete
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

# What deletes one of `HOLD_DATA` through one of these is refused, in whichever order it is said.
_PROVIDERS = (
    "aws|gcloud|az|oci|ibmcloud|aliyun|doctl|hcloud|openstack|scw|linode-cli|vultr-cli|civo|exo"
    "|eksctl|kops|fly|flyctl|heroku|railway|render|vercel|netlify|wrangler|firebase|amplify|cf"
    "|supabase|neonctl|neon|turso|pscale|atlas|upstash|aiven|avn|databricks|snow|confluent|cbt"
    "|pulumi|gh|glab|hf|huggingface-cli|modal|velero|b2|pinecone"
)
DELETING_VERBS = ("delete", "destroy", "terminate", "remove", "purge", "drop", "rm")
HOLD_DATA = set(
    "bucket volume disk snapshot backup vault keyvault file-system filesystem efs "  # noqa: SIM905
    "database db d1 postgres pg redis cosmosdb table dataset keyspace collection namespace "
    "topic queue stream log-group user-pool replication-group hosted-zone managed-zones "
    "instance server vm vmss droplet linode cluster aks "
    "project app apps site stack organization org repo repository repositories registry acr".split()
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
    "empty_folder": """
        python|python3|uv venv --clear
        virtualenv --clear
        npm|pnpm|yarn|bun create --overwrite
        create-vite --overwrite
    """,
    "shred": "shred",
    "move": "mv",
    "transfer": f"""
        {"|".join([*MOVERS, *COPIERS])}
        install -m|-D|-t|-o|-C|--mode
        {"|".join(COPY_BY_A_VERB)} cp
        git mv
    """,
    "unpack": """
        tar|bsdtar|gtar|expand-archive
        unzip -o
    """,
    "change_permissions": "chmod|chown|chgrp|setfacl",
    "discard_edits": """
        git reset --hard
        git checkout|restore
        git switch -f|--force|--discard-changes
        git rm -f|--force !--cached !-n
        git checkout-index -f|--force !--prefix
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
    "run_in_application": """
        manage.py|django-admin|flask|rails|artisan|mix shell|shell_plus|runner|r|console|tinker|run
        python|python3 ~.delete(|.delete_many(|.drop_all(|.drop_database(|.flushall(|.flushdb(
        node|tsx|bun ~.deletemany(|.dropdatabase(|.flushall(|.flushdb(
    """,
    "delete_resource": f"""
        {_PROVIDERS} rm
        {_PROVIDERS} ~{"|".join(DELETING_VERBS[:-1])}
    """,
    "call_api": "curl|gh|http|xh ~delete",
    "kill": "kill -1",
}

# These checks find a loss only with a look at the disk, or in a file of the system.
NEED_A_LOOK = ("transfer", "unpack", "empty_folder", "drop_stash", "remove_worktree")
SYSTEM_FILE = LazyPattern(r"/(?:etc|boot)/")

# Programs that replace a file which they are given. A redirect does so for any program.
FILE_WRITERS = f"""
    tee|sponge|truncate|dd|{"|".join(WINDOWS_WRITERS)}
    curl|sort -o|--output
    wget -O|--output-document
    curl -O|--remote-name
    openssl ~out
    pg_dump -f|--file
    invoke-webrequest|iwr ~-outfile
    sed|gsed|perl|ruby|gawk|awk -i|--in-place
    ed|ex|vi|vim|nvim ~%d|,d|$d|/d
    python|python3 ~'w'|"w"|"w\\"|'wb|"wb|).write_|shutil.
    node|ruby|php ~writefile|copyfile|truncatesync|file.write|file_put_contents
"""
# What loses nothing, but tells which files are the agent's own, or are saved.
WORTH_NOTING = """
    mkdir|touch|zip|tar
    git clone|init
    git worktree add
    git stash pop|apply
    createdb
    docker|podman|kubectl volume|ns|namespace ~create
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

# Their arguments are text, files, packages or containers, and name neither a task nor a program.
RUN_NO_TASKS = set(
    "man info tldr help whatis whereis apropos alias history hash complete compgen logger say "  # noqa: SIM905
    "apt apt-get brew pip pip3 gem apk dnf conda docker podman kubectl git gh svn hg dvc "
    "touch mkdir cp mv rm pgrep pkill killall".split()
)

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
