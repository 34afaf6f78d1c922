package dev.flushpoint.agent.inspect;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.PacketPath;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.RulePath;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Turns a path through the kernel's rules into the form that a status holds. */
final class PacketPaths {
    private static final int BACKENDS_SHOWN = 20;

    private PacketPaths() {}

    static PacketPath of(String node, Frontend frontend, RulePath path) {
        List<Double> shares = List.copyOf(path.shares().values());
        List<String> names = Text.first(
                BACKENDS_SHOWN,
                path.shares().keySet().stream().map(Frontend::format).toList());
        List<PacketPath.Backend> backends = new ArrayList<>();
        for (int i = 0; i < names.size(); i++) {
            List<Double> own = shares.subList(i, i < BACKENDS_SHOWN ? i + 1 : shares.size());
            double share = own.stream().mapToDouble(each -> each).sum();
            backends.add(new PacketPath.Backend(names.get(i), String.format(Locale.ROOT, "%.1f%%", share * 100)));
        }
        PacketPath.Masquerade masquerade =
                PacketPath.Masquerade.valueOf(path.masquerade().name());
        return new PacketPath(node, frontend.toString(), path.steps(), backends, path.affinity(), masquerade);
    }
}
