"""A new world takes its space, balls and fields from the file. One that exists keeps its own."""

import json
import math

from command_line import FilesTest, area, box, collection, feature, lines, place, point

UTM = {"type": "name", "properties": {"name": "urn:ogc:def:crs:EPSG::32632"}}


def at(*coordinates):
    return {"type": "Point", "coordinates": coordinates}


def paths(*spans, south=-20, north=-10):
    return {"type": "MultiLineString", "coordinates": [
        [[west, south], [east, south], [east, north], [west, south]] for west, east in spans]}


def with_crs(crs, *features):
    """The `crs` before the features, after them, and within each geometry."""
    return [json.dumps({"type": "FeatureCollection", "crs": crs, "features": features}),
            json.dumps({"type": "FeatureCollection", "features": features, "crs": crs}),
            lines(*({**each, "geometry": {**each["geometry"], "crs": crs}} for each in features))]


class Earth(FilesTest):
    def test_longitude_and_latitude_are_measured_in_metres(self):
        world = self.new_name()
        self.assertIn("on the Earth", self.ok(
            "import", world, "-", file="id,lon,lat\nA,-179.8,50\nB,178,50\n"))
        found = json.loads(self.ok("query", world, "--nearest", "179.9,50", "--k", "2",
                                   "--with-distance", "--format", "json"))["entities"]
        self.assertEqual([(each["id"], round(each["distance"])) for each in found],
                         [("A", 21_442), ("B", 135_799)])

    def test_they_are_known_by_their_names(self):
        self.assertAllGive([place(1, 10.5, 59)], [
            "LATITUDE;LONGITUDE\n59;10,5\n",
            "Title\n\nLng (°),Lat (°)\n10.5,59\n",
            "event-id,location-long,location-lat\n77,10.5,59\n",
            "decimalLatitude,decimalLongitude\n59,10.5\n",
            "X (lon),Y (lat)\n10.5,59\n",
            '{"location": {"lat": 59, "lon": 10.5}}',
            collection(feature(at(10.5, 59), {"crs": "EPSG:3857"})),
        ])
        self.assertAllGive([place(1, 1, 2)], ["pickupLng,pickupLat\n1,2\n"],
                           "--x", "pickupLng", "--y", "pickupLat")
        self.assertAllGive([point(1, 1, 2)], ["longitudinal,lateral\n1,2\n"],
                           "--x", "longitudinal", "--y", "lateral")
        for x, y, entity in [("along", "lat_offset", point), ("startlon", "startlat", place),
                             ("colony_x_relative", "colony_y_relative", point),
                             ("westing", "southing", point), ("lon_s", "lat_s", place),
                             ("XLONG", "XLAT", place), ("gps_long", "Latitude1", place)]:
            self.assertAllGive([entity(1, 1, 2)], [f"{x},{y}\n1,2\n"], "--x", x, "--y", y)
        self.assertAllGive([point(1, 1, 2)], ["easting,northing\n1,2\n"])

    def test_degrees_may_have_hemispheres_minutes_and_seconds(self):
        self.assertAllGive([place(1, -74.5, 40.75)], [f"lon;lat\n{row}\n" for row in [
            "-74.5°;40.75°", "74,5° W;40,75° N", "W 74.5;n40.75", "74°30'W;40°45'N",
            "74° 30′ 0″ W;40° 45′ 00.0″ N", "-74°30';+40°45'", "074 30 00 W;40 45 00 N",
            "74°30´W;40˚45’N", "74° 30‘ 0“ W;40°45´0´´N", "74.5° West;40.75 north",
            "74 deg 30' W;40 deg 45' N"]])
        self.assertRefused({"lon,lat\n74.5°N,1\n": "may be swapped"})
        self.assertRefused({f"lon;lat\n{lon};1\n": "line 2, column 1" for lon in [
            "74 N", "-74 W", "74 30", "74°75'W", "74.5°30'W", "0012.5E", "W 74 E", "74°30″W"]})
        self.assertRefused({"x,y\n74 W,1\n": "line 2, column 1"})

    def test_a_hemisphere_in_a_header_or_a_column_counts(self):
        self.assertAllGive([place(1, -74, -40.5)], [
            "Longitude (°W),Latitude (°S)\n74,40.5\n",
            "lon [degrees_west],lat (deg S)\n74°,40°30'S\n",
            "lon (°E),lat (°N)\n-74,-40.5\n",
            "lon (E/W),lat (south is negative)\n-74,-40.5\n",
            "lat,NS,lon,EW\n40.5,S,74,W\n",
            "lat,lon,lat_dir,lon_dir\n-40.5,74,South,w\n",
            "lat,lon,ns\n-40.5,-74,123\n",
            lines({"lat": 40.5, "N/S": "S", "lon": 74, "E/W": "W"}),
        ])
        self.assertAllGive([place(1, -74, 40)], ["lon_w,lat_n\n74,40\n"],
                           "--x", "lon_w", "--y", "lat_n")
        self.assertRefused({"lon (°W),lat\n-74,1\n": "has a sign, and its column's name",
                            "lat,NS,lon,EW\n1,W,2,N\n": "is not a hemisphere of",
                            "lat,NS,lon,EW\n-1,N,2,E\n": "is not a hemisphere of",
                            "min_lon (W),min_lat,max_lon (W),max_lat\n1,1,2,2\n": "a hemisphere"})

    def test_a_unit_in_a_header_counts(self):
        self.assertAllGive([place(1, 90, -45, radius=5000, ttl=120)], [
            f"lon (rad),lat [radians],radius (km),ttl (min)\n{math.pi / 2},{-math.pi / 4},5,2\n",
            collection(feature(at(90, -45), {"Radius (km)": 5, "ttl (s)": 120}))])
        self.assertAllGive([place(1, 1, 2, radius=5000)], ["lon,lat,r_km\n1,2,5\n"],
                           "--radius", "r_km")
        self.assertAllGive([point(1, 1, 2, z=3, radius=0.5)],
                           ["x (km),y (km),z (m),radius (m)\n1,2,3000,500\n"])
        self.assertAllGive([point(1, 1, 2)], ["long (m),lat (m)\n1,2\n"], "--flat")
        self.assertRefused({"long (m),lat (m)\n1,2\n": '"long (m)" is not in degrees',
                            "lon,lat,radius (nm)\n1,2,3\n": "has an unknown unit",
                            "lon,lat,radius (°)\n1,2,3\n": "is not in metres"})

    def test_a_word_is_a_gap_in_an_altitude_that_no_flag_asks_for(self):
        gaps = ["NaN", "N/A", "#N/A", "None", "-", "ground"]
        for name in "altitude", "alt", "z":
            world = self.new_name()
            file = f"id,lon,lat,{name}\n1,1,2,5\n" + "".join(f"2,1,2,{gap}\n" for gap in gaps)
            for _ in "new", "existing":
                self.assertEqual(self.nearfield("import", world, "-", file=file).returncode, 0)
                self.assertEqual([each["fields"]["altitude"] for each in self.entities(world)],
                                 [5, 0])
        self.assertRefused({"lon,lat,h\n1,2,ground\n": '"ground" is not'}, "--z", "h")

    def test_a_position_off_the_earth_is_a_bad_row(self):
        self.assertRefused({
            "lon,lat\n1,2\n1,91\n": "line 3, column 2: the latitude is 91, but must be from -90 to "
                                    "90; longitude and latitude may be swapped",
            "lon,lat\n-180.5,2\n": "the longitude is -180.5",
            collection(feature(at(500_000, 2))): "if these are not degrees, give --flat",
            lines({"x": 1, "y": 2}, {"lon": 1, "lat": 2}): "some positions are longitude",
        })
        self.assertRefused({"lat,lon\n1,2\n": 'x is the longitude, but got "lat"'},
                           "--x", "lat", "--y", "lon")
        world = self.new_name()
        run = self.nearfield("import", world, "-", "--skip-bad-rows",
                             file="id,lon,lat\nfar,1,91\n7,350,-90.00000000000003\n")
        self.assertRegex(run.stdout, "integer ids.*\nimported 1 entity and skipped 1 bad row")
        self.assertEqual(self.entities(world), [place(7, -10, -90)])

    def test_altitude_becomes_a_field(self):
        self.assertAllGive([place(1, 1, 2, fields={"altitude": 30.5}),
                            place(2, 3, 4, fields={"altitude": 0})], [
            "lon,lat,altitude\n1,2,30.5\n3,4,\n",
            "lon;lat;ALT (m)\n1;2;30,5\n3;4;NA\n",
            "lon,lat,z\n1,2,30.5\n3,4,\n",
            "location-long,location-lat,height-above-ellipsoid\n1,2,30.5\n3,4,0\n",
            collection(feature(at(1, 2, 30.5)), feature(at(3, 4))),
            collection(feature(at(1, 2), {"ele": 30.5}), feature(at(3, 4), {"ele": None})),
        ])
        self.assertAllGive([place(1, 1, 2, fields={"altitude": 3})], [
            "lon,lat,h,alt\n1,2,3,9\n", collection(feature(at(1, 2, 9), {"h": 3}))], "--z", "h")
        self.assertAllGive([place(1, 1, 2, fields={"alt": 3})], ["lon,lat,alt\n1,2,3\n"],
                           "--fields", "alt")
        self.assertRefused({"lon,lat,alt\n1,2,FL350\n": "or use --ignore",
                            collection(feature(at(1, 2, "high"))): "the third coordinate is not"})

    def test_a_box_may_cross_the_antimeridian(self):
        self.assertAllGive([area(1, 177, -20, -179, -10)], [
            "west,south,east,north\n177,-20,-179,-10\n",
            "min_lon,min_lat,max_lon,max_lat\n177,-20,181,-10\n",
            lines(paths((177, 181))),
            lines(paths((-180, -179), (178, 180), (177, 177.5))),
            lines({"coordinates": [[177, -20], [-179, -10]], "type": "MultiPoint"}),
        ])
        self.assertAllGive([area(1, -179, -20, 177, -10)], [
            lines(paths((-179, 177))),
            lines(paths((-179, -1), (1, 177))),
            lines({"type": "LineString", "coordinates": [[177, -20], [-179, -10]]}),
        ])
        self.assertAllGive([box(1, -180, -20, 180, -10)],
                           [lines(paths((-180, -179), (177, 180)))], "--flat")
        self.assertRefused({"minx,miny,maxx,maxy\n5,0,4,1\n": "line 2, column 3: the box's high x"})

    def test_geojson_is_flat_if_its_crs_is_not_in_degrees(self):
        self.assertAllGive([point(1, 5e5, 2)], with_crs(UTM, feature(at(5e5, 2))))
        self.assertAllGive([point(1, 1, 2, z=3)], with_crs(UTM, feature(at(1, 2, 3))))
        for crs in "WGS 84 / UTM zone 33N", "EPSG:4087", "EPSG:4978":
            self.assertAllGive([point(1, 1, 2)], with_crs(crs, feature(at(1, 2))))
        for crs in [None, "EPSG:4267", "EPSG:4230", "urn:ogc:def:crs:EPSG::4277", "WGS 84",
                    "EPSG:4326", {"type": "EPSG", "properties": {"code": 4326}},
                    {"type": "name", "properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}]:
            self.assertAllGive([place(1, 1, 2)], with_crs(crs, feature(at(1, 2))))


class Volumes(FilesTest):
    def test_a_z_beside_x_and_y_makes_a_volume(self):
        self.assertAllGive([point(1, 1, 2, z=3.5)], [
            "x,y,z\n1,2,3.5\n",
            "Z (m);Y (m);X (m)\n3,5;2;1\n",
            "POINT_X,POINT_Y,POINT_Z\n1,2,3.5\n",
            '{"pos": {"x": 1, "y": 2, "z": 3.5}}',
            '{"position": [1, 2, 3.5]}',
        ])
        self.assertAllGive([point(1, 1, 3, z=2)], ["x,y,z\n1,2,3\n"], "--y", "z", "--z", "y")
        self.assertAllGive([point(1, 1, 3)], ["x,y,z\n1,2,3\n"], "--y", "z")
        self.assertAllGive([point(1, 1, 2)], ["x,y,z\n1,2,\n", "x,y,center_z,zmin\n1,2,3,4\n"])

    def test_boxes_have_a_low_and_a_high_z(self):
        self.assertAllGive([box(1, 1, 2, 4, 5, min_z=3, max_z=6)], [
            "xmin,ymin,zmin,xmax,ymax,zmax\n1,2,3,4,5,6\n",
            "ids,x,y,z,max_x,max_y,max_z\n1,1,2,3,4,5,6\n",
        ])
        self.assertRefused({
            "xmin,ymin,zmin,xmax,ymax\n1,2,3,4,5\n": "no pair of min_z and max_z",
            "xmin,ymin,zmin,xmax,ymax,zmax\n1,2,3,4,5,2\n": "is below the box's low z"})

    def test_a_row_with_no_z_or_a_bad_one_is_named(self):
        self.assertRefused({"x,y,z\n1,2,\n1,2,3\n": "line 2, column 2: the row has no z",
                            "x,y,z\n1,2,nan\n": 'line 2, column 3 ("z"): "nan" is not a finite',
                            "x,y,z\n1,2,2e15\n": "is out of range"})

    def test_flat_makes_a_plane_of_any_file(self):
        self.assertAllGive([point(1, 1, 100)], [
            "x,y,z\n1,100,high\n", "lon,lat,alt\n1,100,3\n", lines(at(1, 100, 3))], "--flat")
        self.assertEqual(self.nearfield("import", "w", "-", "--flat", "--z", "z").returncode, 2)


class Columns(FilesTest):
    def test_a_radius_makes_a_ball(self):
        self.assertAllGive([point(1, 1, 2, radius=0.5), point(2, 3, 4)], [
            "x,y,Radius (m)\n1,2,0.5\n3,4,\n", "x;y;radius\n1;2;0,5\n3;4;0\n"])
        self.assertAllGive([place(1, 1, 2, radius=7)], ["lon,lat,r\n1,2,7\n"], "--radius", "r")
        self.assertAllGive([area(1, 1, -20, 2, -10)],
                           [collection(feature(paths((1, 2)), {"radius": 5}))])
        self.assertRefused({"x,y,radius\n1,2,-1\n": 'line 2, column 3 ("radius"): "-1" is out of'})
        self.assertRefused({"minx,miny,maxx,maxy,r\n0,0,1,1,2\n": "a box cannot have one"},
                           "--radius", "r")

    def test_a_strangers_lifetime_does_not_make_entities_vanish(self):
        file = "x,y,lifetime\n1,2,900\n"
        self.assertAllGive([point(1, 1, 2)], [file])
        self.assertAllGive([point(1, 1, 2, ttl=0, lifetime=900)], [file], "--lifetime", "lifetime")

    def test_fields_are_kept_under_the_names_given(self):
        self.assertAllGive([point(1, 1, 2, fields={"hp": -1.5, "n": 1}),
                            point(2, 3, 4, fields={"hp": 0, "n": 0})], [
            "x,y,hp,count\n1,2,-1.5,1\n3,4,,NULL\n",
            "COUNT;HP;x;y\n1;-1,5;1;2\n;0;3;4\n",
            lines({"x": 1, "y": 2, "hp": "-1.5", "count": 1}, {"x": 3, "y": 4, "hp": None}),
        ], "--fields", "hp,n=count")
        self.assertRefused({"x,y,hp\n1,2,full\n": 'line 2, column 3 ("hp"): "full" is not',
                            "x,y,hp\n1,2,NaN\n": '"NaN" is not a finite number',
                            "x;y;hp\n1;2;1,234\n": "--decimal",
                            "x,y\n1,2\n": 'no "hp" among the columns',
                            '{"x": 1, "y": 2}': 'no row has the column "hp"'}, "--fields", "hp")
        self.assertRefused({"x,y,count\n1,2,3\n": "--fields FIELD=COL"}, "--fields", "count")

    def test_a_field_may_have_thousands_once_other_numbers_show_the_decimal_mark(self):
        self.assertAllGive([place(1, 1.5, 2, fields={"n": 1_234_567, "altitude": 1500})], [
            'lon,lat,alt,n\n1.5,2,"1,500","1,234,567"\n', "lon;lat;alt;n\n1,5;2;1.500;1.234.567\n"],
            "--fields", "n")

    def test_marked_fields_may_be_in_quotes_or_in_another_case(self):
        self.assertAllGive([point(1, 1, 2, fields={"hp": 3.5})], [
            '{"x": "1", "y": "2", "fields": {"hp": "3.5"}}', "X,Y,Fields.hp\n1,2,3.5\n"])
        self.assertRefused({b"x,y,fields.caf\xe9\n1,2,3\n": "--encoding",
                            "x,y,fields.name\n1,2,Bob\n": "or use --ignore"})

    def test_a_world_has_at_most_16_fields(self):
        self.assertRefused({lines(*({"x": 1, "y": 2, "fields": {f"f{i}": 1}} for i in range(17))):
                            "over 16 fields"}, "--skip-bad-rows")

    def test_another_programs_fields_are_passed_over(self):
        self.assertAllGive([point(1, 1, 2)], ['{"x": 1, "y": 2, "fields": {"n": 1, "name": "a"}}'])
        self.assertAllGive([point(1, 1, 2)], ['{"x": 1, "y": 2, "fields": {"n": 1}}'],
                           "--ignore", "fields")
        self.assertAllGive([point(1, 1, 2)], ['{"fields": {"x": 1, "y": 2, "n": 3}}'],
                           "--x", "fields.x", "--y", "fields.y")

    def test_ids_is_an_id_unless_there_is_a_plainer_one(self):
        self.assertAllGive([point(7, 1, 2)], [",ids,x,y\n0,7,1,2\n", "ids,id,x,y\n8,7,1,2\n"])

    def test_the_last_line_lists_what_was_passed_over(self):
        for file, flags, ending in [
            ("name,x,y,z,,hp\na,1,2,3,,4\n", ["--flat"], '"name", "z", "hp"'),
            ("name,lon,lat,alt,hp\na,1,2,3,4\n", ["--fields", "hp"], '"name"'),
            (lines({"x": 1, "y": 2, "a": {"b": 1}}, {"x": 1, "y": 2, "c": [{}]}), [], '"a.b", "c"'),
            (collection(feature(at(1, 2, 3), {"name": "a"}, bbox=[1, 2, 1, 2])), ["--flat"],
             '"name", "third coordinate"'),
            (collection(feature(at(1, 2, 3), {"ele": 4})), [], '"ele"'),
            (lines({"type": "LineString", "coordinates": [[1, 2, 3], [4, 5, 6]]}), [],
             '"third coordinate"'),
        ]:
            said = self.ok("import", self.new_name(), "-", *flags, file=file)
            self.assertEqual(said.partition("; passed over ")[2], ending + ")\n")


class ExistingWorlds(FilesTest):
    def world(self, *flags):
        world = self.new_name()
        self.ok("world", "create", world, *flags)
        return world

    def assertRefuses(self, world, file, cause, *flags):
        run = self.nearfield("import", world, "-", *flags, file=file)
        self.assertEqual((run.returncode, run.stdout), (1, ""))
        self.assertIn(cause, run.stderr)
        self.assertEqual(self.entities(world), [])

    def test_a_plane_stays_flat(self):
        world = self.world()
        self.assertRefuses(world, "x,y,z\n1,2,3\n", "is a plane; leave out --z", "--z", "z")
        self.assertRefuses(world, "x,y,hp\n1,2,3\n", 'has no field "hp"', "--fields", "hp")
        self.assertRefuses(world, "x,y,fields.hp\n1,2,3\n", 'has no field "hp"')
        self.assertIn('passed over "z"', self.ok("import", world, "-", file="lon,lat,z\n1,99,3\n"))
        self.assertEqual(self.entities(world), [point(1, 1, 99)])

    def test_a_volume_needs_a_z(self):
        world = self.world("--3d", "--bounds", "0,0,0,9,9,9", "--wrap-axes", "x")
        self.assertRefuses(world, "x,y\n1,2\n", "is a volume, but the row has no z")
        self.assertRefuses(world, "x,y,z\n1,2,3\n", "leave out --flat", "--flat")
        self.assertRefuses(world, "minx,miny,minz,maxx,maxy,maxz\n1,1,1,1,1,2\n", "only points")
        self.ok("import", world, "-", file="lon,lat,z,radius\n10,2,3,1\n")
        self.assertEqual(self.entities(world), [point(1, 1, 2, z=3, radius=1)])

    def test_the_earth_takes_x_and_y_for_degrees(self):
        world = self.world("--earth")
        self.assertRefuses(world, "x,y\n1,91\n", "the latitude is 91")
        self.assertIn('passed over "z"', self.ok("import", world, "-", file="x,y,z\n1,2,3\n"))
        self.assertEqual(self.entities(world), [place(1, 1, 2)])

    def test_columns_fill_the_fields_that_they_are_named_after(self):
        world = self.world("--earth", "--fields", "hp,altitude,mana")
        self.ok("put", world, "1", "0,0", "--set", "mana=5")
        self.ok("import", world, "-", file=collection(feature(at(1, 2, 3), {"HP": 4, "age": 9})))
        self.assertEqual(self.entities(world),
                         [place(1, 1, 2, fields={"hp": 4, "altitude": 3, "mana": 5})])
