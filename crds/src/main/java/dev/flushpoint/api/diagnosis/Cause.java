package dev.flushpoint.api.diagnosis;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonPropertyDescription;
import java.util.EnumSet;
import org.jspecify.annotations.Nullable;

/** What stopped a packet, or sent it the wrong way. */
@JsonInclude(JsonInclude.Include.NON_NULL)
public record Cause(
        @JsonPropertyDescription("The finding's code.") Kind kind,

        @JsonPropertyDescription("The rule, route, sysctl or interface, and what it did.")
        String what,

        @JsonPropertyDescription("The program that the rule belongs to, if its chains show that.") @Nullable
        String owner,

        @JsonPropertyDescription(
                "A stop-gap that brings this flow back and admits nothing else, as a command to run as root on the node. Absent if no such change is known.")
        @Nullable
        String command,

        @JsonPropertyDescription("What to know before the fix, or what to do if there is no command.")
        String advice,

        @JsonPropertyDescription(
                "Where the kernel keeps the rule, if it is in nftables: its table, its chain and, unless it is the chain's policy, its handle.")
        @Nullable
        String rule,

        @JsonPropertyDescription(
                "True if a CNI enforces a network policy with it, and false if it is known to be something else.")
        @Nullable
        Boolean policy) {

    /** The advice that goes with a sysctl. */
    public static final String PERSIST_SYSCTL =
            "Look in /etc/sysctl.d for what set it, or it will come back at the next boot.";

    /** A cause with no owner and no command. */
    public static Cause of(Kind kind, String what, String advice) {
        return new Cause(kind, what, null, null, advice, null, null);
    }

    public Cause notAPolicy() {
        return new Cause(kind, what, owner, command, advice, rule, false);
    }

    /** What to do about it. */
    public String remedyOn(String node) {
        return command == null ? advice : "On %s, run `%s`. %s".formatted(node, command, advice);
    }

    public boolean enforcesAPolicy() {
        return Boolean.TRUE.equals(policy);
    }

    /** A CNI enforces a NetworkPolicy with firewall rules, or with eBPF programs in which a packet just vanishes. */
    public boolean couldBeAPolicy() {
        return !Boolean.FALSE.equals(policy)
                && EnumSet.of(Kind.DroppedByRule, Kind.DroppedByChainPolicy, Kind.PacketLost, Kind.DroppedByKernel)
                        .contains(kind);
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
        OutsideNodePortAddresses,
        TranslatedWrongly,
        NotMasqueraded,
        PacketLost,
        ConnectionRefused
    }
}
