package dev.flushpoint.api.diagnosis;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import org.jspecify.annotations.Nullable;

/** What stopped a packet, or sent it the wrong way. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Cause(
        @JsonPropertyDescription("The finding's code.") Kind kind,

        @JsonPropertyDescription("The rule, route, sysctl or interface, and what it did.")
        String what,

        @JsonPropertyDescription("The program that the rule belongs to, if its chains show that.") @Nullable
        String owner,

        @JsonPropertyDescription("The smallest fix, as a command to run as root on the node.") @Nullable
        String command,

        @JsonPropertyDescription("What to know before the fix, or what to do if there is no command.")
        String advice) {

    /** Whether the rule is a CNI's, and so most likely enforces a policy of that CNI. */
    public boolean ownedByCni() {
        return owner != null && owner.contains("the CNI");
    }

    /** Each is a finding's code. */
    public enum Kind {
        DroppedByRule,
        DroppedByChainPolicy,
        StoppedBySysctl,
        BadRoute,
        LinkBroken,
        HairpinOff,
        DroppedByKernel,
        NotTranslated,
        TranslatedWrongly,
        PacketLost,
        ConnectionRefused
    }
}
