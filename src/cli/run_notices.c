/* Why a figure is missing, or is not quite what it seems. */
#include "cli/run.h"

#include "core/overlap.h"

#include <stdio.h>

static const char *cause_of(erg_status status)
{
    switch (status) {
    case ERG_LOST:
        return "it was lost, or its counter started again";
    case ERG_STALLED:
        return "its driver did not answer";
    case ERG_ASLEEP:
        return "it was asleep, and asking would have woken it";
    case ERG_DENIED:
        return "we may not read its sensor";
    case ERG_UNSUPPORTED:
        return "it reports neither energy nor power";
    case ERG_TOO_SOON:
        return "the run was too short for its sensor";
    default:
        return "its sensor could not be read";
    }
}

static void explain_share(erg_rig *rig, const erg_part *part, const char *name, erg_status status)
{
    const char *cause = "the driver does not say how much each process there uses it";
    if (rig->options->demo || (part->shared && part->kind == ERG_PART_CPU))
        return;
    if (status == ERG_TOO_SOON) {
        erg__rig_note(rig, status, "The run was too short to tell the command's share or memory.");
        return;
    }
    if (part->kind == ERG_PART_CPU)
        cause = "CPU times could not be read";
    else if (status == ERG_HIDDEN)
        cause = "a process there could not be matched to one of ours; `ergtop doctor` has the cure";
    else if (status != ERG_UNSUPPORTED)
        cause = "its processes could not be followed";
    erg__rig_note(rig, status, "The command's share of %s is unknown: %s.", name, cause);
}

static void explain_part(erg_rig *rig, const erg_part *part, const erg_figures *figures)
{
    static const char *const words[ERG_PART_KINDS] = {"GPU", "CPU", "DRAM"};
    char name[24];
    snprintf(name, sizeof name, "%s %d", words[part->kind], part->number);
    erg_status energy = figures->of[ERG_FIGURE_ENERGY].status;
    erg_status share = figures->of[ERG_FIGURE_SHARE].status;
    if (energy != ERG_OK) {
        erg__rig_note(rig, energy, "%s has no figure, because %s.", name, cause_of(energy));
        return;
    }
    if (part->shared && part->kind == ERG_PART_GPU)
        erg__rig_note(rig, ERG_UNSUPPORTED, "%s is divided by MIG; its energy is the whole card's.",
                      name);
    else if (part->shared)
        erg__rig_note(rig, ERG_UNSUPPORTED,
                      "Under WSL, CPU energy is the whole Windows host's, and the command's share "
                      "of it is unknown.");
    if (erg__is_reason(share))
        explain_share(rig, part, name, share);
    if (share == ERG_OK && part->idle_unknown && part->kind == ERG_PART_GPU)
        erg__rig_note(rig, ERG_TOO_SOON,
                      "%s was not seen at rest, so the command's share includes idle draw. "
                      "--idle-power gives that.",
                      name);
    else if (share == ERG_OK && part->idle_unknown)
        erg__rig_note(rig, ERG_TOO_SOON,
                      "The CPU was not seen at rest, so the command's share includes idle draw.");
}

static void explain_endings(erg_rig *rig)
{
    for (size_t i = 0; i < rig->run_count; i++) {
        if (rig->runs[i].ending.left_running > 0)
            erg__rig_note(rig, ERG_TOO_SOON,
                          "The command left processes running; what they use after its end is not "
                          "counted for it.");
        if (rig->runs[i].ending.was_suspended)
            erg__rig_note(rig, ERG_STALLED,
                          "The command was suspended for a while, and that time is counted.");
    }
}

void erg__explain_runs(erg_rig *rig, const erg_run *summary)
{
    for (size_t i = 0; i < rig->part_count; i++) {
        const erg_part *part = &rig->parts[i];
        if (erg__known(part->includes) && part->includes.text[0] &&
            erg__known(summary->parts[i].of[ERG_FIGURE_ENERGY]))
            erg__rig_note(rig, ERG_UNSUPPORTED, "GPU %d's energy includes that of %s%s.",
                          part->number, erg__included_parts(part->includes),
                          erg__part_is_in_packages(rig, summary, i)
                              ? ". The CPU's has it too, so the total leaves it out"
                              : "");
        if (!erg__part_is_absent(part, &summary->parts[i]))
            explain_part(rig, part, &summary->parts[i]);
    }
    explain_endings(rig);
}
