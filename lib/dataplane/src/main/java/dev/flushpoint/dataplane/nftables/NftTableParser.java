package dev.flushpoint.dataplane.nftables;

import com.google.common.base.CharMatcher;
import dev.flushpoint.dataplane.rules.RuleParseException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses what nft lists of kube-proxy's table. */
final class NftTableParser {

    private static final String ELEMENTS = "elements = {";
    private static final CharMatcher OPENING = CharMatcher.is('{');
    private static final CharMatcher CLOSING = CharMatcher.is('}');
    private static final Pattern ELEMENT = Pattern.compile("(?:\"[^\"]*+\"|[^,\"]++)++");
    private static final Pattern AFTER_KEY = Pattern.compile(" (:|comment|timeout|expires) ");

    private final Iterator<String> lines;

    NftTableParser(String dump) {
        lines = dump.lines().filter(line -> !line.isBlank()).iterator();
    }

    NftTable parse() {
        if (!lines.hasNext()) {
            return NftTable.absent();
        }
        String first = next();
        if (!first.matches("table ip6? kube-proxy \\{")) {
            throw new RuleParseException("kube-proxy's table", first);
        }
        NftTable table = new NftTable(true, new ArrayList<>(), new LinkedHashMap<>(), new LinkedHashMap<>());
        for (String line = next(); !line.equals("}"); line = next()) {
            if (line.endsWith(" {")) {
                addBlock(table, line.substring(0, line.length() - " {".length()).strip());
            } else if (line.matches("\t(comment|flags) .*")) {
                table.properties().add(line.strip());
            } else {
                throw new RuleParseException("a chain, a set or a map", line);
            }
        }
        if (table.dormant()) {
            // The kernel unhooks a dormant table's chains.
            table.chains().replaceAll((_, chain) -> new NftTable.Chain("", chain.declaration(), chain.rules()));
        }
        return table;
    }

    /** Other objects, such as counters, are not kube-proxy's, and are skipped. */
    private void addBlock(NftTable table, String heading) {
        String keyword = heading.substring(0, Math.max(0, heading.indexOf(' ')));
        String name = heading.substring(keyword.length()).strip();
        List<String> statements = statements();
        if (keyword.equals("chain")) {
            table.chains().put(name, chain(statements));
        } else if (keyword.equals("set") || keyword.equals("map")) {
            table.sets().put(name, set(keyword, statements));
        }
    }

    private String next() {
        if (!lines.hasNext()) {
            throw new RuleParseException("a closing brace", "the end of the dump");
        }
        return lines.next();
    }

    /** A list of elements that nft wraps over lines is one statement. */
    private List<String> statements() {
        List<String> statements = new ArrayList<>();
        List<String> parts = new ArrayList<>();
        long depth = 0;
        for (String line = next(); depth > 0 || !line.equals("\t}"); line = next()) {
            if (!line.startsWith("\t\t")) {
                throw new RuleParseException("a statement", line);
            }
            parts.add(line.strip());
            if (line.indexOf('{') >= 0 || line.indexOf('}') >= 0) {
                String bare = NftTable.unquoted(line);
                depth += OPENING.countIn(bare) - CLOSING.countIn(bare);
            }
            if (depth == 0) {
                statements.add(parts.size() == 1 ? parts.getFirst() : String.join(" ", parts));
                parts.clear();
            }
        }
        return statements;
    }

    private static NftTable.Chain chain(List<String> statements) {
        String hook = "";
        List<String> declaration = new ArrayList<>();
        List<String> rules = new ArrayList<>();

        for (String statement : statements) {
            if (statement.startsWith("type ")) {
                hook = statement.replaceFirst("type (\\S+) hook (\\S+) .*", "$1 $2");
                declaration.add(statement);
            } else if (statement.startsWith("comment ")) {
                declaration.add(statement);
            } else {
                rules.add(statement);
            }
        }
        return new NftTable.Chain(hook, List.copyOf(declaration), List.copyOf(rules));
    }

    private static NftTable.NamedSet set(String keyword, List<String> statements) {
        List<String> declaration = new ArrayList<>();
        Map<String, String> byKey = new LinkedHashMap<>();
        for (String text : statements) {
            if (text.startsWith(ELEMENTS)) {
                ELEMENT.matcher(text.substring(ELEMENTS.length(), text.length() - 1))
                        .results()
                        .map(match -> match.group().strip())
                        .forEach(element -> byKey.put(key(element), element));
            } else {
                declaration.add(text);
            }
        }
        return new NftTable.NamedSet(keyword, declaration, byKey);
    }

    private static String key(String element) {
        Matcher rest = AFTER_KEY.matcher(element);
        return rest.find() ? element.substring(0, rest.start()) : element;
    }
}
