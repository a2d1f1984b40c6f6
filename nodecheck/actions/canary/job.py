"""What the starter is given: the canary's ads, its script, and knobs that keep it harmless."""

import re
import shlex
import time
from typing import Any

from nodecheck.condor.ads import as_text
from nodecheck.condor.features import Feature
from nodecheck.condor.hosts import own_name
from nodecheck.condor.knobs import Config, as_boolean
from nodecheck.condor.slots import slot_types
from nodecheck.condor.start_path import (
    LATER_HOOKS,
    PREPARE_HOOKS,
    WRAPPER,
    hook_keyword,
    hook_knobs,
)
from nodecheck.model.probe import Account
from nodecheck.model.record import Record
from nodecheck.probes.canary.own_hook import own_hook
from nodecheck.probes.canary.route import CanaryRoute
from nodecheck.probes.canary.scripts import Scripts
from nodecheck.probes.canary.state import WithScripts
from nodecheck.probes.condor.executables import Executables

LOG_MARK = "@starter"
SH_RAN, BASH_RAN = "nodecheck canary: sh runs", "nodecheck canary: all is well"
PROOF_STATUS = 37  # also that of the only program in HTCondor's test images
_MAX_VARIABLE_LENGTH = 100 * 1024
_SCRIPT_NAME = "nodecheck-canary"
_SCRIPT = """\
#!/bin/sh
echo '{sh_ran}'
[ -x /bin/bash ] || {{ echo '{bash_ran}'; exit {status}; }}
exec /bin/bash {options} -c "echo '{bash_ran}'; exit {status}"
"""
# A starter on its own has no machine ad and transfers no file. So a prepare hook of ours puts both
# in the job's folder, and then runs the site's.
_PREPARE = """\
set -e
cd "$_CONDOR_SCRATCH_DIR"
command -p rm -f .machine.ad
printf '%s\\n' "$NODECHECK_MACHINE_AD" > .machine.ad
printf %s "$NODECHECK_SCRIPT" > {name}
command -p chmod 755 {name}
set +e
unset RES_OPTIONS
ad=$(command -p cat)
"""
# A hook need not read the ad, and printf's complaint of that would pass for the hook's words.
_SITES_HOOK = """\
changes=$(printf '%s\\n' "$ad" 2>/dev/null | {command}); status=$?
printf '%s\\n' "$changes"
[ $status = 0 ] || exit $status
ad=$(printf '%s\\n%s' "$ad" "$changes")
"""
_HARMLESS = {
    **dict.fromkeys(("USE_PROCD", "USE_SHARED_PORT", "USE_GID_PROCESS_TRACKING"), "false"),
    **dict.fromkeys(("CREATE_CORE_FILES", "ENABLE_SSH_TO_JOB", "LOGS_USE_TIMESTAMP"), "false"),
    **dict.fromkeys(("BASE_CGROUP", "DATA_REUSE_DIRECTORY", "ALL_DEBUG"), ""),
    "STARTER_MOVE_WORKING_DIR_ON_EXIT": "",
    "STARTER_REMOVE_EXECUTE_DIR_DELAY_TIME": "0",
    "STARTER_DEBUG": "D_PID",
    "LOG": "/",  # its working folder, which on a new machine does not exist yet
    "DEBUG_TIME_FORMAT": LOG_MARK,
}
_FORCED_IMAGES = {
    "SINGULARITY_JOB": "SINGULARITY_IMAGE_EXPR",
    "USE_DEFAULT_CONTAINER": "DEFAULT_CONTAINER_IMAGE",
}


# With no network, no knob may ask for an address.
_OFFLINE = {
    "NETWORK_INTERFACE": "127.0.0.1",
    "ENABLE_IPV4": "true",
    "ENABLE_IPV6": "false",
    "PRIVATE_NETWORK_INTERFACE": "",
    "CCB_ADDRESS": "",
}


class CanaryJob(Record):
    config: Config
    route: CanaryRoute
    account: Account
    execute: str
    machine: dict[str, Any]  # the ad of a slot of its type, if the startd gave it
    programs: Executables
    as_root: bool
    scripts: Scripts = Scripts()
    with_scripts: WithScripts = WithScripts.NO

    @property
    def owner(self) -> str:
        return self.account.name

    @property
    def options(self) -> list[str]:
        """Of the starter: no command port, and the log and the job's output on its own streams."""
        names = ["-local-name", self._local_name, "-slot-name", self._slot]
        streams = ["-job-input-ad", "-", "-job-stdout", "-", "-job-stderr", "-"]
        return ["-f", "-t", "-p", "0", *names, *streams]

    @property
    def ad(self) -> str:
        now, threads = int(time.time()), self.config.words("STARTER_NUM_THREADS_ENV_VARS")
        variables = ["NODECHECK_CANARY=1", "CUDA_VISIBLE_DEVICES=-1", *(f"{n}=1" for n in threads)]
        attributes = {
            "MyType": "Job",
            "NodeCheckCanary": True,
            "JobUniverse": 5,
            "JobStatus": 2,
            "ClusterId": 0,
            "ProcId": 0,
            "GlobalJobId": f"{own_name(self.config)}#0.0#{now}",
            "Owner": self.owner,
            "User": f"{self.owner}@{self.config.text('UID_DOMAIN')}",
            "Cmd": _SCRIPT_NAME,
            "Arguments": "",
            "Environment": " ".join(variables),
            "RequestCpus": 1,
            "RequestMemory": 1024,
            "RequestDisk": 1024,
            "QDate": now,
            "In": "/dev/null",
            "NumJobStarts": 0,
        }
        if image := self.route.image:
            wish = "WantSIF" if image.endswith(".sif") else "WantSandboxImage"
            attributes |= {"WantContainer": True, wish: True, "ContainerImage": image}
            attributes |= {"Cmd": "/exit_37", "TransferExecutable": False}
        return as_text(attributes)

    def environment(self, status: int) -> dict[str, str]:
        """For a script that exits with `status`."""
        knobs = {**_HARMLESS, **self._hooks(), **self._containers(), "EXECUTE": self.execute}
        for name in ("NO_JOB_NETWORKING", "USE_PID_NAMESPACES"):
            if not self.as_root and as_boolean(self._knob(name)):  # only root can make namespaces
                knobs[name] = "false"
        # A dead name server only delays a real job, and must not look like a hang.
        variables, options = {"RES_OPTIONS": "timeout:1 attempts:1"}, ""
        if self.with_scripts is WithScripts.CONTAINED:
            knobs |= _OFFLINE
            variables["RES_OPTIONS"] = "attempts:0"  # so that any packet is one of the scripts'
        if self.with_scripts is WithScripts.NO:
            knobs[WRAPPER] = ""
            options = "-p"  # which ignores BASH_ENV
        script = _SCRIPT.format(sh_ran=SH_RAN, bash_ran=BASH_RAN, status=status, options=options)
        return {
            # A knob with the starter's local name before it outranks any that the site has set.
            **{f"_CONDOR_{self._local_name}.{name}": value for name, value in knobs.items()},
            **variables,
            "NODECHECK_CANARY": "1",
            "NODECHECK_MACHINE_AD": self._machine_ad(),
            "NODECHECK_PREPARE": self._prepare_script(),
            "NODECHECK_SCRIPT": script,
        }

    @property
    def _local_name(self) -> str:
        return f"slot_type_{self.route.slot_type}" if self.route.slot_type else "nodecheck"

    @property
    def _slot(self) -> str:
        """A real slot's name only where a script that clears the slot's files clears no job's."""
        if self.with_scripts is not WithScripts.CONTAINED:
            return f"slot{self.route.slot}_0"
        type_id = self.route.slot_type
        is_split = any(one.partitionable for one in slot_types(self.config) if one.id == type_id)
        prefix = self.config.text(f"SLOT_TYPE_{type_id}_NAME_PREFIX") or "slot"
        return f"{prefix}{self.route.slot}{'_1' if is_split else ''}"

    def _knob(self, name: str) -> str:
        return self.config.text(self.config.for_starter(name, self.route.slot_type))

    def _machine_ad(self) -> str:
        host = own_name(self.config)
        own = {"Name": f"{self._slot}@{host}", "SlotID": self.route.slot, "Cpus": 1, "Memory": 1024}
        least = {"MyType": "Machine", "Machine": host, "Disk": 1024**2, "OpSys": "LINUX"}
        no_cards = {
            name: 0 if name == "GPUs" else value
            for name, value in self.machine.items()
            if not re.match("Assigned|Available|Child", name)
        }
        return as_text({**least, **no_cards, **own})[:_MAX_VARIABLE_LENGTH].rpartition("\n")[0]

    def _usable_hooks(self) -> dict[str, str]:
        """Any other is left as it is, so that the starter refuses it in its own words."""
        knobs = hook_knobs(self.config, self.route.slot_type)
        runs_none = self.with_scripts is WithScripts.NO
        return {
            hook: self.config.text(knob)
            for hook, knob in knobs.items()
            if knob not in self.programs.refused_hooks
            and (runs_none or hook in LATER_HOOKS or not self.programs.obstacles[knob].kind)
        }

    def _hooks(self) -> dict[str, str]:
        keyword = hook_keyword(self.config, self.route.slot_type) or "NODECHECK"
        usable = self._usable_hooks()
        knobs = {f"{keyword}_HOOK_{hook}": "" for hook in usable}
        if "PREPARE_JOB" in usable or not self._knob(f"{keyword}_HOOK_PREPARE_JOB"):
            knob = f"{keyword}_HOOK_PREPARE_JOB"
            knobs[knob], knobs[f"{knob}_ARGS"] = own_hook(self.config)
        return {**knobs, "STARTER_JOB_HOOK_KEYWORD": keyword}

    def _prepare_script(self) -> str:
        usable, keyword = self._usable_hooks(), hook_keyword(self.config, self.route.slot_type)
        steps = [_PREPARE.format(name=_SCRIPT_NAME)]
        hooks = () if self.with_scripts is WithScripts.NO else PREPARE_HOOKS
        for hook in filter(usable.__contains__, hooks):
            # HTCondor gives both hooks the arguments of this one.
            has_none = self.config.lacks(Feature.HOOK_ARGUMENTS)
            arguments = "" if has_none else self._knob(f"{keyword}_HOOK_PREPARE_JOB_ARGS")
            words = [word.replace("'", "") for word in re.findall(r"(?:'[^']*'|\S)+", arguments)]
            command = shlex.join([usable[hook], *words])
            steps.append(_SITES_HOOK.format(command=command))
        return "".join(steps)

    def _containers(self) -> dict[str, str]:
        """A site's image for every job is used only if it is plainly a file here."""
        knobs = {
            switch: "false"
            for switch, image in _FORCED_IMAGES.items()
            if self.with_scripts is WithScripts.CONTAINED  # where a runtime may not work
            or self._knob(switch).lower() != "true"
            or not re.fullmatch(r'"/[^"]*"', self._knob(image))
        }
        if self.route.image:
            knobs["SINGULARITY_IMAGE_EXPR"] = f'"{self.route.image}"'
            knobs["SINGULARITY_RUN_TEST_BEFORE_JOB"] = knobs["SINGULARITY_USE_LAUNCHER"] = "false"
            knobs["SINGULARITY_IGNORE_MISSING_BIND_TARGET"] = "true"
        if self._knob("SINGULARITY_USE_PID_NAMESPACES").lower() == "auto":
            has_them = self.machine.get("HasPidNamespaces") is True
            knobs["SINGULARITY_USE_PID_NAMESPACES"] = str(has_them)
        return knobs
