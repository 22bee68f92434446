"""Replay of dates and times, and of things that report at times of their own."""

import datetime
import random

from command_line import FilesTest, lines, point

START = datetime.datetime(2019, 12, 30, 21, 30)
SPELLINGS = [
    "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dt%H:%M:%Sz", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%d %H:%M:%S,000",
    "%Y-%m-%d %H:%M UTC", "%Y-%m-%dT%H:%M:%S+05:30", "%Y-%m-%d %H:%M:%S-04", "%Y/%m/%d %H:%M",
    "%Y%m%dT%H%M%SZ", "%d/%m/%Y %H:%M", "%d.%m.%Y, %H:%M:%S", "%d.%m.%y %H:%M", "%m-%d-%Y %H:%M",
    "%-m/%-d/%y %-H:%M", "%-m/%-d/%Y %-I:%M:%S %p", "%b %-d, %Y at %-I:%M\u202f%P",
    "%d-%b-%y %H:%M", "%A, %-d %B %Y %H:%M", "%a, %d %b %Y %H:%M:%S GMT", "%d%b%Y %H:%M",
    "%a %b %e %H:%M:%S EST %Y", "%a %b %d %Y %H:%M:%S GMT+0100 (Central European Standard Time)"]


def table(*frames):
    """Each row has an id of its own, so what is left shows which were played."""
    return "time;id;x;y\n" + "".join(f"{frame};{id};0;0\n" for id, frame in enumerate(frames, 1))


class Replaying(FilesTest):
    def replayed(self, file, *flags):
        return self.imported(file, *flags, command="replay")

    def played(self, file, *flags):
        return [int(entity["id"]) for entity in self.replayed(file, *flags)]

    def assertNoReplay(self, causes, *flags):
        self.assertRefused(causes, *flags, command="replay")


class Dates(Replaying):
    def test_every_spelling_gives_the_same_order_and_the_same_end(self):
        chance = random.Random(1)
        minutes = sorted(chance.sample(range(60 * 24 * 40), 60))
        moments = [START + datetime.timedelta(minutes=each) for each in minutes]
        rows = [(moment, step % 7, step) for step, moment in enumerate(moments)]
        last_steps = {id: step for _, id, step in rows[:31]}
        chance.shuffle(rows)
        for spelling in SPELLINGS:
            with self.subTest(spelling):
                file = "timestamp\tid\tx\ty\n" + "".join(
                    f"{moment:{spelling}}\t{id}\t{step}\t0\n" for moment, id, step in rows)
                self.assertEqual(self.replayed(file, "--until", f"{moments[30]:{spelling}}"),
                                 [point(id, step, 0) for id, step in sorted(last_steps.items())])

    def test_zones_fractions_and_noon_are_counted(self):
        file = table("2020-06-30T02:00:00+02:00", "2020-06-30T00:00:00.001Z",
                     "2020-06-29 20:00:01 EDT")
        self.assertEqual(self.played(file, "--until", "2020-06-30T00:00:00Z"), [1])
        self.assertEqual(self.played(file, "--until", "2020-06-30T01:00:00.5+01"), [1, 2])
        file = table("12:30 AM", "11:30 a.m.", "12:30 PM", "1:30 pm")
        self.assertEqual(self.played(file, "--until", "12:30"), [1, 2, 3])
        self.assertEqual(self.played(table("2020-06-30", "2020-06-30 00:01", "June 29th, 2020"),
                                     "--until", "30 Jun 2020"), [1, 3])

    def test_one_row_anywhere_settles_whether_the_day_comes_first(self):
        for last, played, order in [("13/12/2024", [1], "day-first"),
                                    ("12/13/2024", [2], "month-first")]:
            file = table("02/01/2024", "01/02/2024", last)
            self.assertEqual(self.played(file, "--until", "2024-01-31"), played)
            self.assertIn(f"with {order} dates", self.ok("replay", self.new_name(), "-", file=file))
        self.assertEqual(self.played(table("05/05/2024 10:00", "05/05/2024 9:00"),
                                     "--until", "5/5/2024 9:30"), [2])

    def test_a_date_that_nothing_settles_is_refused(self):
        file = table("01/01/2024", "02/01/2024", "01/02/2024")
        self.assertNoReplay({
            file: 'line 3 has "02/01/2024", and no date shows whether that is day-first or '
                  "month-first; give --dates day-first or --dates month-first",
            table("20-06-30"): "--dates year-first",
            table("13/01/2024", "01/13/2024"): 'line 3 has "01/13/2024", which is not day-first, '
                                               'and line 2 has "13/01/2024"',
        }, "--skip-bad-rows")
        self.assertEqual(self.played(file, "--dates", "day-first", "--until", "3/1/2024"), [1, 2])
        self.assertEqual(self.played(file, "--dates", "month-first", "--until", "1/3/2024"), [1, 3])
        self.assertNoReplay({table("01/13/2024"): "is no day-first date"}, "--dates", "day-first")

    def test_a_frame_that_could_be_misread_is_refused(self):
        self.assertNoReplay({
            table("2024-02-30"): 'line 2, column 1 ("time"): "2024-02-30" is not',
            table("2024-01-01 24:30"): "is not a finite number, a date or a time",
            table("2024-01-01 10:00 IST"): "line 2",
            table("infinite-future"): "line 2",
            table("2024-01-01", "45292"): '"45292" is a number, but the first frame is a date',
            table("2024-01-01", "10:00"): "is a time of day, but the first frame is a date",
            table("2024-01-01 10:00+02", "2024-01-01 10:00"): "with a time zone, but line 3",
            table("23:59", "00:01"): 'line 3 has "00:01", which may be on the next day',
        })

    def test_until_must_be_written_like_the_file(self):
        for file, until, cause in [
            (table("2024-01-01 10:00"), "7", 'not written like the file\'s frames (line 2 has "20'),
            (table("2024-01-01 10:00"), "10:00", "not written like"),
            (table("7"), "2024-01-01", "give a plain number"),
            (table("7"), "7,5", "give a plain number"),
            (table("2024-01-01"), "02/01/2024", "day-first or month-first"),
            (table("13/01/2024"), "01/14/2024", "is no day-first date"),
            (table("2024-01-01 10:00+02"), "2024-01-01 10:00", "needs a time zone"),
            (table("2024-01-01 10:00"), "2023-12-31", "the first frame is 2024-01-01T10:00:00Z"),
        ]:
            self.assertNoReplay({file: cause}, "--until", until)
        self.assertEqual(self.played(table("0,5", "1,5"), "--until", "0,7"), [1])
        self.assertEqual(self.nearfield("replay", "w", "-", "--until", "soon").returncode, 2)

    def test_a_date_and_a_time_may_have_a_column_each(self):
        file = "Date,Time,id,x,y\n14.01.2024,00:01,7,2,0\n13.01.2024,23:59,7,1,0\n"
        self.assertEqual(self.replayed(file), [point(7, 2, 0)])
        self.assertEqual(self.replayed(file, "--until", "13.01.2024 23:59"), [point(7, 1, 0)])
        self.assertIn('passed over "date"', self.ok(
            "replay", self.new_name(), "-", file="date,time,id,x,y\n2024-01-13,5,7,1,0\n"))

    def test_times_are_joined_to_their_dates_however_both_are_written(self):
        for header, night, morning, *flags in [
            ("date,time", "2020-06-30,2300", "2020-07-01,0100"),
            ("date,time", "20200630,230000", "20200701,010000"),
            ("date,time", "2020-06-30 00:00:00,10:00", "2020-07-01T00:00:00.000Z,9:00"),
            ("date,time", "6/30/2020 12:00:00 AM,2300", "7/1/2020 0:00,0100"),
            ("date,time", "2020-06-30,1899-12-30 10:00", "2020-07-01,1899-12-30 09:00"),
            ("date,timestamp", "2020-06-30,1593558000", "2020-07-01,1593565200"),
            ("date,frame", "2020-06-30,9", "2020-07-01,10"),
            ("UTC Date,UTC Time", "2020-06-30,10:00", "2020-07-01,9:00", "--frame", "UTC Time"),
            ("acq_date,acq_time", "2020-06-30,1000", "2020-07-01,0900", "--frame", "acq_time"),
            ("day,time", "2020-06-30,10:00", "2020-07-01,9:00", "--date", "day"),
            ("day,time", "1,86399", "2,86400", "--ignore", "day"),
        ]:
            for rows in ([f"{night},7,1,0", f"{morning},7,2,0"],
                         [f"{morning},7,2,0", f"{night},7,1,0"]):
                with self.subTest(rows):
                    self.assertEqual(self.replayed("\n".join([header + ",id,x,y", *rows]), *flags),
                                     [point(7, 2, 0)])

    def test_times_that_may_be_on_several_days_are_refused(self):
        def file(name, first, second):
            return f"{name},time,id,x,y\n{first},7,1,0\n{second},7,2,0\n"

        self.assertNoReplay({
            **{file("date", f"2020-06-30,{first}", f"2020-07-01,{second}"): "like 09:30, 0930 or"
               for first, second in [(2300, 100), (82800, 3600), (230000, 1500), (23.5, 1)]},
            **{file(name, f"2020-06-30,{first}", f"2020-07-01,{second}"): "to --date"
               for name in ("acq_date", "day", "Datum")
               for first, second in [("10:00", "9:00"), ("1000", "0900")]},
            file("day", "1,10:00", "2,9:00"): 'line 3, column 1 ("day")',
        }, "--skip-bad-rows")
        self.assertEqual(self.replayed(file("day", "1,10:00", "1,9:00")), [point(7, 1, 0)])

    def test_a_short_year_may_come_first(self):
        for file in table("20/07/01", "20/06/30"), table("20.07.01", "20.06.30"):
            self.assertNoReplay({file: "give --dates year-first or --dates day-first"})
            self.assertEqual(self.played(file, "--dates", "year-first", "--until", "20/06/30"), [2])
        self.assertEqual(self.played(table("01/07/20", "30/06/20"), "--until", "30/06/20"), [2])
        self.assertEqual(self.played(table("2020-07-01", "2020-06-30"), "--until", "30/06/20"), [2])

    def test_every_north_american_zone_is_known(self):
        file = table("2020-06-30 04:00 AKDT", "2020-06-30 02:00 HST", "2020-06-30 09:30 NDT",
                     "2020-06-30 09:00 ADT", "2020-06-30 03:01 AKST")
        self.assertEqual(self.played(file, "--until", "2020-06-30 12:00Z"), [1, 2, 3, 4])
        self.assertIn("replayed 2 frames", self.ok("replay", self.new_name(), "-", file=file))

    def test_movebanks_columns_need_no_flag(self):
        file = ("event-id,timestamp,location-long,location-lat,tag-local-identifier,"
                "individual-local-identifier\n1,2009-05-27 14:00:00.000,24.5,61.25,91732,91732A\n"
                "2,2009-05-27 20:00:00.000,24.75,61.5,91732,91732A\n")
        self.assertEqual(self.replayed(file), [{"id": "91732A", "lon": 24.75, "lat": 61.5}])
        self.assertEqual(len(self.imported(file)), 2)


class Absent(Replaying):
    def test_numbers_are_tracks_if_over_half_of_the_rows_come_back_after_a_gap(self):
        chance = random.Random(1)
        seen = set()
        for _ in range(40):
            frames = [chance.sample(range(4), chance.choice([1, 1, 2])) for _ in range(12)]
            rows = [(at, id) for at, ids in enumerate(frames) for id in ids]
            gaps = sum(id not in frames[at + 1] and any(id in later for later in frames[at + 2:])
                       for at, id in rows if at < 11)
            tracks = 2 * gaps > len(rows)
            seen.add((tracks, 2 * gaps == len(rows)))
            last = {id: at for at, id in rows if tracks or at == 11}
            chance.shuffle(rows)
            world = self.new_name()
            said = self.ok("replay", world, "-", file=lines(
                *({"t": at * 2.5, "id": id, "x": at, "y": 0} for at, id in rows)))
            self.assertIn("as tracks with --absent keep" if tracks else
                          "as frames with --absent remove", said)
            self.assertEqual(self.entities(world), [point(id, last[id], 0) for id in sorted(last)])
        self.assertEqual(seen, {(True, False), (False, False), (False, True)})

    def test_dates_that_are_numbers_mean_tracks(self):
        for name, first, *flags in [("date", 20200629), ("DateTime", 44012.5), ("time", 1593558000),
                                    ("timestamp", 1593558000),
                                    ("obs_date", 44012, "--frame", "obs_date")]:
            file = table(first, first + 1).replace("time", name)
            self.assertEqual(self.played(file, *flags), [1, 2])

    def test_the_flag_settles_it(self):
        self.assertEqual(self.played(table("1", "2"), "--absent", "keep"), [1, 2])
        self.assertEqual(self.played(table("10:00", "10:01"), "--absent", "remove"), [2])

    def test_tracks_played_again_end_where_a_new_world_would(self):
        world = self.new_name()
        file = table("2024-01-01", "2024-01-02", "2024-01-03")
        self.assertIn("replayed 3 frames, ending with 3 entities in frame 2024-01-03T00:00:00Z",
                      self.ok("replay", world, "-", file=file))
        self.ok("put", world, "9", "0,0")
        self.ok("replay", world, "-", "--until", "2024-01-02", file=file)
        self.assertEqual(self.entities(world), [point(id, 0, 0) for id in (1, 2, 9)])

    def test_a_replay_needs_ids(self):
        self.assertNoReplay({"frame,ship,x,y\n1,7,0,0\n": 'name it with --id, from among "ship"'})
        self.assertNotIn("row number", self.ok("replay", "--help"))
