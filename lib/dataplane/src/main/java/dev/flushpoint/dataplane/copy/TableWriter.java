package dev.flushpoint.dataplane.copy;

import static dev.flushpoint.dataplane.linux.NetlinkMessage.APPEND;
import static dev.flushpoint.dataplane.linux.NetlinkMessage.CREATE;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Longs;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import dev.flushpoint.dataplane.linux.NftSocket;
import dev.flushpoint.dataplane.linux.NftSocket.Kind;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;

/** Makes the messages that add copied rules to a table, and whatever those need that the table lacks. */
final class TableWriter {
    private static final int RULE_POSITION = 6;
    private static final int SET_ID = 10;
    private static final int ELEMENTS = 3;

    /** An attribute holds 64 KiB, and an element with the longest names and comment under 1 KiB. */
    private static final int ELEMENTS_IN_A_MESSAGE = 64;

    private final NftSocket.Table table;
    private final CopiedTable present;
    private final CopiedTable source;
    private final List<NetlinkMessage> messages = new ArrayList<>();
    private final Set<String> chains = new HashSet<>();
    private final Set<String> sets = new HashSet<>();

    /** The kernel can name an anonymous set too, but then parses every other set's name each time. */
    private final String anonymousPrefix =
            "__%x_".formatted(ThreadLocalRandom.current().nextInt());

    /**
     * @param present what the table holds
     * @param source has the declarations of what is missing
     */
    TableWriter(CopiedTable present, CopiedTable source) {
        table = present.id();
        this.present = present;
        this.source = source;
    }

    List<NetlinkMessage> messages() {
        return messages;
    }

    void requireTable() {
        if (messages.isEmpty() && !present.exists()) {
            messages.add(table.add(Kind.TABLE, table.name(), CREATE)
                    .attributes(requireNonNullElse(source.declaration(), Encoded.NONE)
                            .bytes()));
        }
    }

    /** A chain that is missing is added empty. */
    void requireChain(String name) {
        if (!present.chains().containsKey(name) && chains.add(name)) {
            requireTable();
            messages.add(table.add(Kind.CHAIN, name, CREATE)
                    .attributes(source.chains()
                            .getOrDefault(name, CopiedChain.EMPTY)
                            .declaration()
                            .bytes()));
        }
    }

    void requireSet(String name) {
        CopiedSet set = source.sets().get(name);
        if (set != null && !present.sets().containsKey(name) && sets.add(name)) {
            add(name, set);
        }
    }

    private String add(String name, CopiedSet set) {
        requireTable();
        set.chains().forEach(this::requireChain);
        messages.add(table.add(Kind.SET, name, CREATE)
                .attributes(set.declaration().bytes())
                .be32(SET_ID, messages.size()));
        for (List<Encoded> some : Iterables.partition(set.elements(), ELEMENTS_IN_A_MESSAGE)) {
            messages.add(table.add(Kind.ELEMENT, name, CREATE)
                    .nest(ELEMENTS, list -> some.forEach(element -> list.bytes(1, element.bytes()))));
        }
        return name;
    }

    void append(String chain, CopiedRule rule) {
        add(chain, rule, table.add(Kind.RULE, chain, CREATE | APPEND));
    }

    void insertBefore(long handle, String chain, CopiedRule rule) {
        add(chain, rule, table.add(Kind.RULE, chain, CREATE).bytes(RULE_POSITION, Longs.toByteArray(handle)));
    }

    private void add(String chain, CopiedRule rule, NetlinkMessage message) {
        requireChain(chain);
        rule.chains().forEach(this::requireChain);
        rule.sets().forEach(this::requireSet);
        rule.writeTo(message, set -> add(anonymousPrefix + messages.size(), set));
        messages.add(message);
    }
}
