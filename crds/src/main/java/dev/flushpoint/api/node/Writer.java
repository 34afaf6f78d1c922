package dev.flushpoint.api.node;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** The process that changed a node's Service rules and so caused an incident. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Writer(
        @JsonPropertyDescription("The process's name as the kernel gave it, at most 15 characters; or 'unknown'.")
        String command,

        @JsonPropertyDescription("The process id.") @Nullable
        Integer pid,

        @JsonPropertyDescription("The parent process's name, if it could still be read.") @Nullable
        String parentCommand,

        @JsonPropertyDescription("The parent's process id.") @Nullable
        Integer parentPid,

        @JsonPropertyDescription("The process's pod, as namespace/name.") @Nullable
        String pod,

        @JsonPropertyDescription("The process's systemd unit.") @Nullable
        String unit,

        @JsonPropertyDescription("Why the writer is unknown.") @Nullable
        String whyUnknown) {
    public static Writer unknown(String why) {
        return new Writer("unknown", null, null, null, null, null, why);
    }

    String describe() {
        if (whyUnknown != null) {
            return "The writer is unknown: " + whyUnknown + ".";
        }
        return "The writer was %s (pid %d)".formatted(command, pid)
                + (parentCommand == null ? "" : ", started by %s (pid %d)".formatted(parentCommand, parentPid))
                + (pod == null ? "" : ", in the pod " + pod) + (unit == null ? "" : ", in the unit " + unit) + ".";
    }
}
