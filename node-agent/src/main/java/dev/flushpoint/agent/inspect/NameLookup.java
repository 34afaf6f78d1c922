package dev.flushpoint.agent.inspect;

import com.google.common.net.InetAddresses;
import com.google.common.primitives.Bytes;
import com.google.common.primitives.Shorts;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Lookup;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Reply;
import dev.flushpoint.diagnosis.request.Addresses;
import dev.flushpoint.diagnosis.request.HttpGet;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.xbill.DNS.DClass;
import org.xbill.DNS.Flags;
import org.xbill.DNS.Message;
import org.xbill.DNS.Name;
import org.xbill.DNS.OPTRecord;
import org.xbill.DNS.Rcode;
import org.xbill.DNS.Section;
import org.xbill.DNS.TextParseException;
import org.xbill.DNS.Type;

/**
 * Asks one name server one question, over TCP too if the answer is truncated. Its sockets are the calling thread's, and
 * so in that thread's network namespace, which those of dnsjava's own resolver are not.
 */
final class NameLookup {
    private static final Duration TIMEOUT = Duration.ofMillis(700);
    /** One lost packet is no fault. */
    private static final int TRIES = 2;

    private static final int PLAIN_SIZE = 512;
    private static final int EDNS_SIZE = 1200;
    private static final int RECORDS_KEPT = 5;
    private static final int MOST_READS = 16;

    private NameLookup() {}

    /**
     * Asks the cluster DNS at its ClusterIP for a Service's full name, with no search path, cache or hosts file in
     * between.
     */
    static Optional<Lookup> of(NodeInspectionSpec spec) {
        return Optional.ofNullable(spec.dnsServer())
                .map(InetAddress::ofLiteral)
                .filter(ProbePath::allowed)
                .map(server -> lookUp(new InetSocketAddress(server, PodProber.DNS_PORT), spec));
    }

    static String fullName(NodeInspectionSpec spec) {
        return "%s.%s.svc.%s".formatted(spec.service().name(), spec.service().namespace(), spec.domain());
    }

    private static Lookup lookUp(InetSocketAddress server, NodeInspectionSpec spec) {
        Lookup own = first(server, fullName(spec));
        boolean wrongDomain = own.reply() != Reply.Found
                && ask(server, "kubernetes.default.svc." + spec.domain(), Type.A, false)
                                .reply()
                        == Reply.NotFound;
        return wrongDomain ? only(Reply.WrongDomain) : own;
    }

    /** Asks for the CNAME first, since an ExternalName's address would be resolved outside the cluster. */
    private static Lookup first(InetSocketAddress server, String name) {
        return Stream.of(Type.CNAME, Type.A, Type.AAAA)
                .map(type -> ask(server, name, type, false))
                .filter(answer -> answer.reply() != Reply.NoAddress)
                .findFirst()
                .orElse(only(Reply.NotFound));
    }

    static Lookup only(Reply reply) {
        return new Lookup(reply, List.of());
    }

    static Lookup ask(InetSocketAddress server, String name, int type, boolean edns) {
        Message query;
        try {
            query = Message.newQuery(org.xbill.DNS.Record.newRecord(Name.fromString(name, Name.root), type, DClass.IN));
        } catch (TextParseException tooLong) {
            return only(Reply.NotFound);
        }
        if (edns) {
            query.addRecord(new OPTRecord(EDNS_SIZE, 0, 0), Section.ADDITIONAL);
        }
        return IntStream.range(0, TRIES)
                .mapToObj(_ -> overUdp(server, query, edns ? EDNS_SIZE : PLAIN_SIZE))
                .flatMap(Optional::stream)
                .findFirst()
                .map(answer -> answer.getHeader().getFlag(Flags.TC)
                        ? overTcp(server, query).map(whole -> read(whole, type)).orElse(only(Reply.Truncated))
                        : read(answer, type))
                .orElse(only(Reply.NoAnswer));
    }

    private static Optional<Message> overUdp(InetSocketAddress server, Message query, int size) {
        try (DatagramSocket socket = new DatagramSocket()) {
            socket.setSoTimeout((int) TIMEOUT.toMillis());
            socket.connect(server);
            byte[] question = query.toWire();
            socket.send(new DatagramPacket(question, question.length));
            DatagramPacket answer = new DatagramPacket(new byte[size], size);
            socket.receive(answer);
            return Optional.of(new Message(Arrays.copyOf(answer.getData(), answer.getLength())));
        } catch (IOException | UncheckedIOException none) {
            return Optional.empty();
        }
    }

    private static Optional<Message> overTcp(InetSocketAddress server, Message query) {
        try (Socket socket = new Socket()) {
            socket.connect(server, (int) HttpGet.CONNECT_TIMEOUT.toMillis());
            byte[] question = query.toWire();
            socket.getOutputStream().write(Bytes.concat(Shorts.toByteArray((short) question.length), question));
            return Optional.of(new Message(readAnswer(socket)));
        } catch (IOException none) {
            return Optional.empty();
        }
    }

    /** A pod can run its own name server, which must not be able to hold the agent up by sending byte by byte. */
    private static byte[] readAnswer(Socket socket) throws IOException {
        socket.setSoTimeout((int) TIMEOUT.toMillis());
        DataInputStream in = new DataInputStream(socket.getInputStream());
        byte[] answer = new byte[in.readUnsignedShort()];
        int read = 0;
        for (int reads = 0; read < answer.length && reads < MOST_READS; reads++) {
            read += Math.max(0, in.read(answer, read, answer.length - read));
        }
        return Arrays.copyOf(answer, read);
    }

    private static Lookup read(Message answer, int type) {
        List<String> records = answer.getSection(Section.ANSWER).stream()
                .filter(each -> each.getType() == type)
                .limit(RECORDS_KEPT)
                .map(each -> Addresses.parse(each.rdataToString())
                        .map(InetAddresses::toAddrString)
                        .orElse(each.rdataToString()))
                .toList();
        return switch (answer.getRcode()) {
            case Rcode.NOERROR -> new Lookup(records.isEmpty() ? Reply.NoAddress : Reply.Found, records);
            case Rcode.NXDOMAIN -> only(Reply.NotFound);
            default -> only(Reply.Failed);
        };
    }
}
