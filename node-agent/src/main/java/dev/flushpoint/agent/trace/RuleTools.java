package dev.flushpoint.agent.trace;

import dev.flushpoint.dataplane.linux.ContainerTools;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.linux.Tools;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Runs the tools that list a namespace's rules: kube-proxy's own if they can, and otherwise the node's.
 *
 * @param proxies kube-proxy's processes, whose file systems may hold the tools
 */
public record RuleTools(Supplier<List<HostProcess>> proxies, NetworkNamespace namespace) implements Tools {

    @Override
    public String run(List<String> command, String input) {
        SystemException failure = new SystemException(command.getFirst() + " was not found");
        List<HostProcess> owners = Stream.concat(proxies.get().stream(), HostProcess.of(1).stream())
                .toList();
        for (HostProcess owner : owners) {
            try (ContainerTools tools = new ContainerTools(owner)) {
                return tools.in(namespace).run(command, input);
            } catch (SystemException e) {
                failure = e;
            }
        }
        throw failure;
    }
}
