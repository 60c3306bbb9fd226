"""Every alarm that the line can raise: how urgent it is, its likely cause, and what to do."""

from dataclasses import dataclass

from controller.records import Priority
from plc import registers


@dataclass(frozen=True)
class Fault:
    priority: Priority
    title: str
    cause: str
    """`{}` stands for the detail given when it is raised."""
    action: str
    delay_s: float = 0
    """How long it must last before it is raised."""


_RESET = "Then reset and start the line."

FAULTS = {
    "link": Fault(
        "high", "No link to the PLC", "{}", "Check the PLC and its cable. The link returns by itself.", 0.5
    ),
    "other-pc": Fault(
        "high",
        "Another PC has the PLC",
        "A second sortline is connected to this PLC, or took it while this one was silent.",
        "Stop one of the two. Restart this one if it is the one to keep.",
    ),
    "plc-restarted": Fault(
        "high",
        "The PLC restarted",
        "It lost power, or its program was loaded again. Items that were on the belt are diverted.",
        f"Check its supply. {_RESET}",
    ),
    "plc-pc-quiet": Fault(
        "high",
        "Feed stopped: the PLC lost the PC",
        "The link dropped, or the controller stopped answering.",
        f"Check the network cable and the PC. {_RESET}",
    ),
    "plc-inspection-behind": Fault(
        "high",
        "Feed stopped: belt is not being inspected",
        "A camera gave no usable pictures, or the PC could not keep up.",
        f"See the other alarms for the cause. {_RESET}",
    ),
    "plc-lateness": Fault(
        "high",
        "Feed stopped: commands keep arriving late",
        "The PC is overloaded, the link is slow, or the belt is too fast for the first outlet.",
        f"Close other programs on the PC, or slow the belt. {_RESET}",
    ),
    "plc-air": Fault(
        "high",
        "Air pressure lost",
        "The compressor is off, a valve is shut or a hose has burst.",
        f"Restore the air. Check the bins for items that were not ejected. {_RESET}",
    ),
    "plc-estop": Fault(
        "high", "Emergency stop", "An emergency stop is pressed.", f"Make safe and release it. {_RESET}"
    ),
    "plc-encoder-dead": Fault(
        "high",
        "The encoder gives no counts",
        "The drive is running, so the encoder's cable or coupling has failed, or the belt is jammed.",
        f"Check the encoder and the belt. {_RESET}",
    ),
    "plc-encoder-jumped": Fault(
        "high",
        "The encoder jumped",
        "Its count leapt, or the belt ran backwards.",
        f"Check the encoder's wiring and shield. {_RESET}",
    ),
    "plc-scan-stalled": Fault(
        "high",
        "The PLC program stalled",
        "Its task was stopped or starved.",
        f"Check the PLC's task load. {_RESET}",
    ),
    "drive": Fault(
        "medium",
        "The belt is not running",
        "The drive is switched on, but reports that it stands.",
        "Check the drive for a trip, and the guards.",
        1,
    ),
    "outlet-full": Fault(
        "medium",
        "An outlet is full",
        "A bin's sensor is covered.",
        "Change the bin. The feed resumes by itself.",
    ),
    "camera": Fault("high", "No pictures", "{}", "Check the camera. Inspection returns by itself."),
    "picture": Fault(
        "high",
        "Unusable pictures",
        "{}. A lamp, the lens or the exposure has changed.",
        "Check the lamps, and clean the lens.",
        0.3,
    ),
    "motion": Fault(
        "high",
        "Picture and encoder disagree",
        "{}: items do not move as far as the encoder says. It is slipping or dead, or its scale is wrong.",
        "Check the encoder's wheel and coupling, and `counts_per_mm` and `flow` in the line file.",
        0.3,
    ),
    "encoder-scale": Fault(
        "high",
        "The encoder's scale is off",
        "{}, so ejectors are missing their aim. Its wheel is worn or slipping, or the camera has moved.",
        "Check the wheel, then measure the scale again with `sortline commission`.",
        1,
    ),
    "overload": Fault(
        "medium",
        "Inspection cannot keep up",
        "{}: the PC is short of time, so items get fewer views or go to the fallback.",
        "Close other programs on the PC, or lower the feed rate.",
        1,
    ),
    "inspection": Fault(
        "high",
        "Inspection is not running",
        "{}: its process has stopped or hangs.",
        "It is restarted by itself. If this stays, read the controller's log.",
        3,
    ),
    "restarted": Fault(
        "medium", "A process was restarted", "{}", "If it happens again, read the controller's log."
    ),
    "pulse-refused": Fault(
        "low",
        "A test pulse was not given",
        "The PLC refused it, or did not get it in time.",
        "Check that the belt stands, and that the air is on and the emergency stop released.",
    ),
    "recipe-unsaved": Fault(
        "high",
        "The choice of recipe is not saved",
        "{} A restart now would bring the one before back.",
        "Free some disk space or mend the disk. It is then saved by itself.",
    ),
    "log": Fault(
        "high",
        "Rows are not reaching the disk",
        "{}",
        "Free some disk space or mend the disk. Rows wait in memory, and the line holds before that fills.",
    ),
    "disk-forecast": Fault(
        "low",
        "The disk is filling",
        "At this rate it is full in {} days.",
        "Free some space, or set a retention.",
    ),
    "plant": Fault(
        "low",
        "Rows are not reaching the plant's database",
        "{}",
        "Check that database and the network. Sorting goes on, and rows wait on this PC's disk.",
        5,
    ),
    "reject-rate": Fault(
        "medium",
        "The reject rate has shifted",
        "{}. The fruit has changed, or the lighting has.",
        "Look at the latest rejects.",
    ),
    "odd-lane": Fault(
        "medium",
        "One lane is unlike the others",
        "{}.",
        "Check that lane for dirt, a blockage or a failed lamp.",
        2,
    ),
    "unknown-items": Fault(
        "medium",
        "Many items are unknown",
        "{}. There is foreign matter, the recipe is for another crop, or the lighting has changed.",
        "Look at the latest rejects, and check the recipe.",
    ),
}


def alarm_code(fault: registers.Fault) -> str:
    return f"plc-{fault.name}".lower().replace("_", "-")
