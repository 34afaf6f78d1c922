package dev.flushpoint.dataplane.copy;

import com.google.common.collect.Iterators;
import com.google.common.collect.Multimap;
import dev.flushpoint.dataplane.copy.TableLayout.Role;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.RestorableBackends;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * The next transaction of the restore of one table. A large table takes several: the first has the hooks, the shared
 * chains and the Services in use, and each of the others some thousand chains.
 */
final class RestorePlan {
    /** Each transaction costs a pass over the whole table, here and in the kernel, and a larger one more memory. */
    private static final int CHAINS_AT_ONCE = 8_000;
    /** Up to this many chains are back sooner than conntrack says which Services are in use. */
    private static final int QUICK_TO_RESTORE = 1_000;

    private final FollowedTable table;
    private final RestorableBackends api;
    private final Multimap<Frontend, String> entries;
    private final TableWriter writer;
    private final Set<String> seen = new HashSet<>();
    private int written;

    /** @param entries the chain at which each frontend's rules began, when they were last checked */
    RestorePlan(FollowedTable table, RestorableBackends api, Multimap<Frontend, String> entries) {
        this.table = table;
        this.api = api;
        this.entries = entries;
        writer = new TableWriter(table.now(), table.written());
    }

    /** Empty if nothing is lost that may be put back. */
    List<NetlinkMessage> messages(Supplier<Set<Frontend>> inUse) {
        Map<Role, List<String>> lost = table.lost().stream().collect(Collectors.groupingBy(table.layout()::role));
        List<String> services = lost.getOrDefault(Role.SERVICE, List.of());
        lost.forEach((role, chains) -> {
            if (role == Role.BUILT_IN) {
                chains.forEach(this::insertHooks);
            } else if (role != Role.SERVICE && role != Role.AFTER_SERVICES) {
                chains.forEach(chain -> write(chain, table.written().rules(chain)));
            }
        });
        api.admittingTooMany().forEach(frontend -> seen.addAll(entries.get(frontend)));
        if (services.size() > QUICK_TO_RESTORE) {
            boolean first = !writer.messages().isEmpty();
            inUse.get().forEach(this::restore);
            if (first) {
                return writer.messages();
            }
        }
        if (!services.isEmpty()) {
            entries.keySet().stream().takeWhile(_ -> written < CHAINS_AT_ONCE).forEach(this::restore);
            // What is left belongs to frontends that are newer than the last check, or to none.
            Set<InetSocketAddress> ofNewer = api.ofAllBut(entries.keySet());
            table.written().chains().keySet().stream()
                    .takeWhile(_ -> written < CHAINS_AT_ONCE)
                    .filter(chain -> table.layout().role(chain) != Role.SERVICE)
                    .forEach(chain -> restoreBehind(chain, ofNewer));
        }
        if (written < CHAINS_AT_ONCE) {
            lost.getOrDefault(Role.AFTER_SERVICES, List.of())
                    .forEach(chain -> write(chain, table.written().rules(chain)));
        }
        return writer.messages();
    }

    private void restore(Frontend frontend) {
        if (api.wants(frontend)) {
            entries.get(frontend).forEach(chain -> restore(chain, api.of(frontend)));
        }
    }

    private void restore(String chain, Set<InetSocketAddress> allowed) {
        if (table.layout().role(chain) == Role.BEFORE_SERVICES && seen.add(chain)) {
            restoreBehind(chain, allowed);
        } else if (table.layout().role(chain) == Role.SERVICE && seen.add(chain)) {
            if (!table.lost().contains(chain)) {
                restoreBehind(chain, allowed);
            } else if (backendOf(chain).stream().allMatch(allowed::contains)) {
                List<CopiedRule> rules = leadingOnlyTo(allowed, table.written().rules(chain));
                write(chain, rules);
                rules.forEach(rule -> rule.chains().forEach(target -> restore(target, allowed)));
            }
        }
    }

    private void restoreBehind(String chain, Set<InetSocketAddress> allowed) {
        table.written().targets(chain).forEach(target -> restore(target, allowed));
    }

    /** What went to a backend that has left goes to those that remain. A rule that has no such choice is left out. */
    private List<CopiedRule> leadingOnlyTo(Set<InetSocketAddress> allowed, List<CopiedRule> rules) {
        Set<NftData> left = new HashSet<>();
        Set<NftData> remaining = new LinkedHashSet<>();
        rules.stream()
                .flatMap(CopiedRule::choices)
                .forEach(choice -> choice.chain()
                        .map(this::backendOf)
                        .orElseGet(() -> CopiedRule.backendIn(choice.value()))
                        .ifPresent(backend -> (allowed.contains(backend) ? remaining : left).add(choice)));
        if (left.isEmpty()) {
            return rules;
        }
        Iterator<NftData> next = Iterators.cycle(remaining);
        return rules.stream()
                .filter(rule -> !remaining.isEmpty() || rule.choices().noneMatch(left::contains))
                .map(rule -> rule.withChoices(choice -> left.contains(choice) ? next.next() : choice))
                .toList();
    }

    private Optional<InetSocketAddress> backendOf(String chain) {
        List<CopiedRule> rules = table.written().rules(chain);
        return rules.isEmpty() ? Optional.empty() : rules.getLast().backend();
    }

    private void write(String chain, List<CopiedRule> rules) {
        rules.forEach(rule -> writer.append(chain, rule));
        written += rules.isEmpty() ? 0 : 1;
    }

    /** Each hook goes behind those of the rules ahead of it that are still there. */
    private void insertHooks(String name) {
        CopiedChain chain = table.now().chains().getOrDefault(name, CopiedChain.EMPTY);
        int position = 0;
        for (CopiedRule rule : table.written().rules(name)) {
            if (!table.lacksHook(chain, rule)) {
                position = Math.max(position, chain.rules().indexOf(rule) + 1);
            } else if (position < chain.rules().size()) {
                writer.insertBefore(chain.handles().get(position), name, rule);
            } else {
                writer.append(name, rule);
            }
        }
    }
}
