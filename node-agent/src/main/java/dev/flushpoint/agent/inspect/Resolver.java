package dev.flushpoint.agent.inspect;

import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Lookup;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Reply;
import dev.flushpoint.api.diagnosis.PodView.Library;
import dev.flushpoint.api.diagnosis.PodView.Query;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Goes through the name servers and the search list as a C library's getaddrinfo does. It sends nothing itself. */
record Resolver(ResolvConf settings, Library library, Server ask) {
    /** One server's answer for one name and address family. */
    interface Server {
        Lookup answer(InetAddress server, String name, IpFamily family);
    }

    /**
     * How a lookup ended.
     *
     * @param name the one that the answer is for
     * @param unanswered the queries whose timeout the lookup waited for
     */
    record Result(String name, Lookup answer, List<Query> unanswered) {}

    /** Without an address, the result is the answer that ended the search, or else the first. */
    Result resolve(String query) {
        List<Query> unanswered = new ArrayList<>();
        List<String> names = settings.candidates(query, library);
        List<Result> misses = new ArrayList<>();
        for (String name : names) {
            Result result = new Result(name, atServers(name, unanswered), unanswered);
            Reply reply = result.answer.reply();
            if (reply == Reply.NoAnswer
                    && library == Library.glibc
                    && !name.equals(query)
                    && names.getLast().equals(query)) {
                // glibc leaves the search list after a timeout, and still tries the name as it is.
                Lookup plain = atServers(query, unanswered);
                return plain.reply() == Reply.Found ? new Result(query, plain, unanswered) : result;
            }
            if (!(reply == Reply.NotFound
                    || (library == Library.glibc && (reply == Reply.NoAddress || reply == Reply.Failed)))) {
                return result;
            }
            misses.add(result);
        }
        return misses.stream()
                .filter(miss -> miss.answer.reply() == Reply.Failed)
                .findFirst()
                .orElse(misses.getFirst());
    }

    /** glibc asks the next server after a timeout or an error. musl asks them all at once, and so waits for none. */
    private Lookup atServers(String name, List<Query> unanswered) {
        List<Query> waited = new ArrayList<>();
        Lookup best = NameLookup.only(Reply.NoAnswer);
        for (InetAddress server : settings.servers()) {
            List<Lookup> answers = Stream.of(IpFamily.values())
                    .map(family -> ask.answer(server, name, family))
                    .toList();
            answers.stream()
                    .filter(answer -> answer.reply() == Reply.NoAnswer)
                    .limit(1)
                    .forEach(none -> waited.add(
                            new Query(name, Frontend.format(new InetSocketAddress(server, PodProber.DNS_PORT)), none)));
            Lookup both = joined(answers);
            best = both.reply() == Reply.NoAnswer ? best : both;
            if (both.reply() != Reply.NoAnswer && both.reply() != Reply.Failed) {
                if (library == Library.musl && answers.stream().noneMatch(answer -> answer.reply() == Reply.NoAnswer)) {
                    waited.clear();
                }
                break;
            }
        }
        unanswered.addAll(waited);
        return best;
    }

    /** The result of asking for both families. */
    static Lookup joined(List<Lookup> answers) {
        List<Reply> precedence =
                List.of(Reply.Found, Reply.Truncated, Reply.NoAnswer, Reply.Failed, Reply.NotFound, Reply.NoAddress);
        return new Lookup(
                Collections.min(
                        answers.stream().map(Lookup::reply).toList(), Comparator.comparingInt(precedence::indexOf)),
                answers.stream().flatMap(answer -> answer.records().stream()).toList());
    }
}
