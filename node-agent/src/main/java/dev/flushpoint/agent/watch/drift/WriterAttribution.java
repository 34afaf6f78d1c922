package dev.flushpoint.agent.watch.drift;

import dev.flushpoint.agent.watch.drift.RuleWriteLog.Write;
import dev.flushpoint.api.Text;
import dev.flushpoint.api.node.Writer;
import dev.flushpoint.dataplane.linux.CgroupOwner;
import dev.flushpoint.dataplane.rules.ProxyMode;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;

/** Identifies the process that changed the rules, or says why the process is unknown. It never guesses. */
final class WriterAttribution {
    /** The names of kube-proxy's tools, as the kernel truncates them. */
    private static final Pattern PROXY_TOOLS = Pattern.compile("nft|ip6?tables-rest.*");

    private WriterAttribution() {}

    /**
     * @param writes the changes to Service rules since they were last seen to be in sync
     * @param proxySynced whether kube-proxy may have written in that time
     */
    static Writer of(ProxyMode mode, boolean hookLost, List<Write> writes, boolean proxySynced) {
        Optional<String> silent = mode.unannouncedBy(hookLost);
        if (silent.isPresent()) {
            return Writer.unknown("the kernel does not announce changes to " + silent.get());
        }
        List<Write> others = writes.stream()
                .filter(write -> write.parent() != null || !proxySynced || !couldBeProxyTool(write))
                .toList();
        // A firewall loads each address family in turn, often from a script of its own.
        boolean ipv4Tool = others.stream().anyMatch(write -> write.command().startsWith("iptables"));
        List<Write> foreign = others.stream()
                .filter(write -> !(ipv4Tool && write.command().startsWith("ip6tables")))
                .toList();
        if (foreign.isEmpty()) {
            return Writer.unknown(
                    writes.isEmpty()
                            ? "no notification of the change was received"
                            : "it ended too soon to be distinguished from kube-proxy's own tools");
        }
        // One script may run several tools. Tools whose parents are unknown may be anybody's.
        long parents = foreign.stream()
                .map(Write::parent)
                .filter(Objects::nonNull)
                .distinct()
                .count();
        long commands = foreign.stream().map(Write::command).distinct().count();
        if (parents > 1 || (commands > 1 && foreign.stream().anyMatch(write -> write.parent() == null))) {
            return Writer.unknown("several changed the rules at once: "
                    + Text.some(foreign.stream()
                            .map(write -> "%s (pid %d)".formatted(write.command(), write.pid()))
                            .distinct()
                            .toList()));
        }
        return of(foreign.getFirst());
    }

    static boolean couldBeProxyTool(Write write) {
        return PROXY_TOOLS.matcher(write.command()).matches();
    }

    static Writer of(Write write) {
        String parentCommand = write.parent() == null ? null : write.parentCommand();
        String pod = CgroupOwner.pod(write.cgroups()).orElse(null);
        String unit = CgroupOwner.unit(write.cgroups()).map(Text::printable).orElse(null);
        return new Writer(write.command(), write.pid(), parentCommand, write.parent(), pod, unit, null);
    }
}
