"""What each place in the facts holds. One that is not listed here holds free text."""

import re
from collections.abc import Container

from nodecheck.snapshot.rewriting import Place

# Paths, hosts, addresses, accounts, devices and versions. List no field that is cut out of what a
# program printed: it is kept whole, and its words are then kept wherever else they stand.
_NAMES = re.compile(
    r"""(?x)
    \[\]  # the targets of probes, and the paths of logs
    | NoAnswer\.origin | (Nvml|Card|CudaView)\.error_text  # one of a fixed list
    | RunContext\.(host|startd|instance) | Request\.(only|skip|user|host|began_with\[.*)
    | Settings\.(skip|files|folder|(checks|classes|site)\[\]) | Mounts\.required | Dns\.peers
    | Agent\.textfile | Override\.blocks | Declared\.(hosts|files)
    | Declared\.words\[(path|file|mount|device|file_systems|user|group|owner|account)\]
    | Declared\.words\[(port|connect|link|process|unit|module|exit_status)\]
    | SiteScripts\.(paths|namesakes)\[.* | SiteResult\.path | Figure\.(key|subject)
    | Config\.(sources\[.*|tools|main_file|(changed|digests)\[\]|unreadable|unwritten)
    | Config\.(name_without_dns|local_name) | Inventory\.(model|gpu_driver|kernel|htcondor)
    | Inventory\.configuration\[\] | Episode\.(check|blocks|gpus_out) | Maintenance\.silenced\[\]
    | Notice\.(by|allows) | Account\.name | JobAccounts\.unknown | AgentStatus\.report_file
    | Daemons\.(\w+_address|startds_children) | Process\.(name|frozen) | MemoryHolder\.name
    | Folder\.(path|nearest|closed_logs) | Mount\.(point|type|source) | Scratch\.private_parent
    | RequiredPath\.(awaited|real_path) | RemoteMounts\.(chosen|later)\[\] | Barrier\.(path|group)
    | Machine\.(links|model|kernel) | Interface\.(name|address) | MemoryLimit\.file
    | Starters\.access_points | JobRun\.(owner|log|account) | CanaryRun\.account
    | CanaryRoute\.image | Closure\.check | Scope\.(kind|card) | RestoredAccounts\.names
    | Executables\.obstacles\[\] | Hopeless\.errors\[\] | Unparsable\.knobs | CanaryPlans\.plans\[\]
    | Lookup\.in_hosts_file | Host\.(address|names|confirmed) | Route\.source | Endpoint\.host
    | Connection\.literal | Admission\.(identity|trust_domain) | Token\.(path|issuer)
    | CollectorView\.schedds | NameServer\.(address|answers\[.*)
    | Table\.(tool|family|name|chains\[\]) | Chain\.devices | Rule\.target | Condition\.values
    | GpuSurvey\.(nodes|module_version|last_warnings|jobs_cuda_folder|environment\[\])
    | PciCard\.\w+
    | Offer\.(ids|offline|claimed) | Holding\.ids | Discovery\.ids
    | CudaView\.(uuids|library) | Nvml\.(version|library)
    | Card\.(uuid|pci|instances) | Xid\.pci | Holder\.owner | Trial\.device
    | Platform\.name | Vendor\.(file|library) | RootView\.login_variables\[\]
    | OfflineGpus\.(cards|strikes)\[\] | Runtime\.version | Libvirt\.service | Docker\.blind_volumes
    | Blahp\.(config_file|scripts) | BatchSystem\.\w+ | ConfigError\.path
    | StatusAnswer\.(account|command)
    | Ad\.attributes\[(name|machine|myaddress|dedicatedscheduler|(assigned|detected|offline)gpus)\]
    | Ad\.attributes\[nodecheck(blockedby|failed|warned|unknown|code|version)\]
    """
)
_KNOB_FIELDS = ("Config.values", "Drift.running")
_KNOBS_OF_NAMES = re.compile(
    r"(\w+\.)?(\w*HOSTNAME|\w+_HOST|\w*DOMAIN(_NAME)?|CCB_ADDRESS|(ALLOW|DENY)_\w+|SLOT\w+_USER"
    r"|NETWORK_INTERFACE|PRIVATE_NETWORK_\w+|DEDICATEDSCHEDULER|DAEMON_LIST|\w+_(ATTRS|EXPRS)"
    r"|\w+_JOBLIST|\w+_HOOK_KEYWORD|(OFFLINE_)?MACHINE_RESOURCE_GPUS|CONDOR_(IDS|VERSION))"
)
# HTCondor makes up these names, so they are not in its programs as they stand.
_KNOB_FAMILIES = re.compile(
    r"\w*SLOT\w*_(EXECUTE|PARTITIONABLE|START|\d+)|\w+_CRON_\w+_(EXECUTABLE|MODE|PERIOD|JOB_LOAD)"
    r"|\w+_HOOK_(PREPARE_JOB\w*|JOB_EXIT|UPDATE_JOB_INFO)|\w+_LOG|NODECHECK_\w+|STARTD\d*"
    r"|(MACHINE_RESOURCE_INVENTORY|ENVIRONMENT_FOR)_\w+"
)
_KNOBS_FOR_PROGRAMS = re.compile(r".*_(ARGS|ARGUMENTS|ENV|ENVIRONMENT)")
_OPTIONS_AND_EXPRESSIONS = re.compile(
    r"Rule\.text|Hopeless\.errors\[.+|Settings\.classes\[.+|Discovery\.arguments"
)
_WRITTEN_BY_THE_SITE = re.compile(
    r"SiteResult\.\w+|Sight\.look|Declared\.words|(CanaryRun|Failure)\.words|Notice\.reason"
    r"|Closure\.subjects"
    r"|Config\.values|Drift\.running|GpuSurvey\.environment|RootView\.login_variables"
)
_SHAPE_OF_NAMES = re.compile(r"(?!.*://|.*:\S*@)[\w.+*~/@:\[\] ,()$-]*")
_DAEMONS_ADDRESS = re.compile(r"<[\w.:\[\]-]+(\?[\w.:\[\]%+#&=-]*)?>")


def names_in(place: Place, text: str, published: Container[str]) -> str:
    """The start of the text that is known to be names: all of it, a program's path, or nothing."""
    is_a_knob = place.field in _KNOB_FIELDS
    is_a_command = str(place) == "Declared.words[command]" and place.index == 0
    if is_a_command or _NAMES.fullmatch(str(place)):
        names = text
    elif is_a_knob and _KNOBS_OF_NAMES.fullmatch(place.key):
        names = text.replace('"', "")
    elif is_a_knob and text.startswith("/") and _is_a_setting(place.key, published):
        names = text.split()[0]
    else:
        return ""
    return names if _SHAPE_OF_NAMES.fullmatch(names) or _DAEMONS_ADDRESS.fullmatch(names) else ""


def holds_terms(place: Place, text: str, published: Container[str]) -> bool:
    """Whether it is in a program's language, where a keyword or a number stands alone."""
    if place.field in _KNOB_FIELDS:
        is_a_command = text.startswith("/") and " " in text
        return _is_a_setting(place.key, published) and not is_a_command
    if place.field == "Mount.options":
        return "=" not in text
    if place.field == "Ad.attributes":
        return text.startswith("/Expr(")
    return bool(_OPTIONS_AND_EXPRESSIONS.fullmatch(str(place)))


def may_hold_a_code(place: Place) -> bool:
    """Such as `missing`. Where it cannot, a word that looks like one may be a password."""
    return place.is_a_key or not _WRITTEN_BY_THE_SITE.fullmatch(place.field)


def _is_a_setting(knob: str, published: Container[str]) -> bool:
    """Not a knob that the site made up, nor one that HTCondor only hands to a program."""
    name = knob.rpartition(".")[2]
    is_known = name in published or _KNOB_FAMILIES.fullmatch(name)
    return bool(is_known) and not _KNOBS_FOR_PROGRAMS.fullmatch(name)
